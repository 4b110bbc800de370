"""The option --report, and the commands on reports and certificates."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from .batches import jobs
from .shared import RESULT, as_json, finish, output

_report = {"type": click.Path(dir_okay=False), "metavar": "FILE"}
run_scripts = click.option(
    "--run-scripts", is_flag=True, help="Run the case's proof scripts, which are programs."
)


def _words(given: Any) -> Iterator[str]:
    """Any of a command's arguments may name a file, alone or as in NAME=FILE."""
    if isinstance(given, str):
        yield from (given, given.partition("=")[2] or given)
    elif isinstance(given, list | tuple):
        yield from (word for part in given for word in _words(part))


def reporting(command: click.Command) -> click.Command:
    """The command with --report, which its own function never sees."""
    job: Any = command.callback

    def run(report: str | None, **given: Any) -> int:
        if report is None:
            return job(**given)
        from ..jobs.reports.places import check_folder, check_report, check_unasked, folder_beside
        from ..jobs.reports.write import publish

        saved, files = given.get("output"), [*_words([*given.values()])]
        check_report(report, files)
        if saved is None and "output" in given:
            check_unasked(Path(report).with_suffix(".cert"), files)
            if command.name == "certify" and any(file.lower().endswith(".csv") for file in files):
                check_folder(folder_beside(Path(report)), files)
        status = job(**given)
        result = click.get_current_context().meta[RESULT]
        also_read = [given.get(option) for option in ("props", "box", "point")]
        for path in publish(result, report, saved, saved is not None, also_read):
            click.echo(f"wrote {path}", err=True)
        return status

    where = ", with the certificate beside it" * any(p.name == "output" for p in command.params)
    option = click.Option(["--report"], help=f"Write a report, .html or .md{where}.", **_report)
    return click.Command(
        command.name,
        command.context_settings,
        run,
        [*command.params, option],
        command.help,
    )


@click.command()
@click.argument("certificate")
@click.argument("inputs", nargs=-1)
@click.option(
    "--exact",
    is_flag=True,
    help="Replay in rationals, and compare our reading with ONNX's reference evaluator.",
)
@run_scripts
@jobs
@as_json
def recheck(certificate: str, inputs: tuple[str, ...], as_json: bool, **options: Any) -> int:
    """Check a saved certificate, or a case's report, with no search.

    INPUTS are your own copies of what the CERTIFICATE is about, as the command that made it took
    them. A batch's folder may stand for the certificate. For a case, give only the folder that
    holds its report.
    """
    from ..jobs.recheck import recheck

    return finish(recheck(certificate, *inputs, **options), as_json, None)


@click.command()
@click.argument("case")
@click.option("--report", help="The report, .html or .md [default: CASE.html].", **_report)
@click.option(
    "-o",
    "--save",
    "folder",
    type=click.Path(file_okay=False),
    metavar="FOLDER",
    help="Save the certificates here, and by default the report too.",
)
@run_scripts
@as_json
def report(
    case: str, report: str | None, folder: str | None, run_scripts: bool, as_json: bool
) -> int:
    """Run each requirement of a case, and write one report with the certificates.

    CASE is a TOML file that lists the requirements, each with an ID, a sentence and a job.
    """
    from ..jobs.reports.case import run_case

    return finish(run_case(case, report, folder, run_scripts, progress=True), as_json, None)


@click.command()
@click.option("--report", help="The report [default: soundly-demo/report.html].", **_report)
@output
@as_json
def demo(report: str | None, output: str | None, as_json: bool) -> int:
    """Run an example of each command, and write a report with two explorers.

    It prints the proof about the braking controller, whose certificate -o saves.
    """
    from ..jobs.demo import demo, free_place
    from ..jobs.output import check_destination
    from ..jobs.reports.places import check_apart

    check_destination(output, [])
    report = report or free_place()
    if output is not None:
        check_apart(output, [report])
    click.echo(f"writing {report}, with the examples and certificates beside it", err=True)
    return finish(demo(report=report), as_json, output)
