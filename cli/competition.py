"""The commands that the VNN-LIB standard asks of a solver."""

import click

from ..jobs.output import check_destination
from .batches import jobs
from .shared import output, save, timeout


@click.command()
@click.argument("query")
@click.option("--network", "networks", multiple=True, metavar="NAME=MODEL.onnx")
@timeout
@jobs
@click.option(
    "--serialise-assignments",
    "folder",
    metavar="FOLDER",
    help="Write a counterexample here, as tensors.",
)
@click.option(
    "--result", metavar="FILE", help="Write VNN-COMP's result file, in place of printing."
)
@output
def verify(
    query: str,
    networks: tuple[str, ...],
    timeout: float | None,
    jobs: int | None,
    folder: str | None,
    result: str | None,
    output: str | None,
) -> int:
    """Answer a VNN-LIB query in the standard's words: sat, unsat, unknown or timed-out.

    The exit status is 0 for any of these, as tools that call a solver expect.
    """
    from ..jobs.competition import verify, write_result

    for destination in (result, output):
        check_destination(destination, [query, *networks, *(n.partition("=")[2] for n in networks)])
    if result is not None:
        write_result(result, "error")
    outcome, text = verify(query, networks, timeout, jobs, folder, listed=result is not None)
    if result is None:
        click.echo(text)
    else:
        write_result(result, text)
    save(outcome, output)
    return 0


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("capability")
def supports(capability: str) -> int:
    """Print one of the VNN-LIB standard's capabilities, such as --onnx-operators."""
    from ..jobs.competition import supports

    click.echo("\n".join(supports(capability.removeprefix("--"))))
    return 0
