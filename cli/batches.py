"""The options of the commands that can use several cores, or a cluster."""

import click

jobs = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Use this many cores. By default, all that the process may use.",
)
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
