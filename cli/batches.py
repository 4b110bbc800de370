"""The options of the commands that can use several cores, or a cluster."""

from functools import partial

import click

from ..jobs.environment import limit_threads


def _limit(context: click.Context, option: click.Parameter, count: int | None) -> int | None:
    if count is not None:
        limit_threads(count)
    return count


_jobs = partial(
    click.option,
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Use at most this many cores. By default, all that the process may use.",
    callback=_limit,
)
jobs = _jobs()


def with_jobs(command: click.Command) -> click.Command:
    """A command that has no workers takes --jobs too, for the threads of its libraries."""
    has_it = any(option.name == "jobs" for option in command.params)
    return command if has_it else _jobs(expose_value=False)(command)


scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster that has this scheduler."
)
destination = click.option(
    "-o",
    "--save",
    "output",
    metavar="FILE|FOLDER",
    help="Save the certificate to a file, or many results to a folder, from which a run resumes.",
)
