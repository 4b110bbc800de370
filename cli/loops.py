"""The command on closed loops."""

from typing import Any

import click

from ..jobs.output import check_destination
from .batches import jobs, scheduler
from .shared import as_json, finish, output, seed, timeout


@click.command()
@click.argument("loop")
@click.option("--steps", type=int, metavar="N", help="In place of the file's own number of steps.")
@timeout
@seed
@jobs
@scheduler
@output
@as_json
def reach(loop: str, output: str | None, as_json: bool, **options: Any) -> int:
    """Prove that a controller keeps a plant safe, or find a trajectory that leaves.

    LOOP is a TOML file with the controller, the dynamics, the start box and the safe set.
    """
    from ..jobs.loop.inputs import controller_of
    from ..jobs.loop.reach import reach

    check_destination(output, [loop, controller_of(loop)])
    return finish(reach(loop, **options), as_json, output)
