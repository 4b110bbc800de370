"""The options that commands share, and how a result leaves the program."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ..jobs.result import Result

BAD_INPUT = 2
RESULT = "soundly.result"
STATUS = {
    "proved": 0,
    "solved": 0,
    "accepted": 0,
    "violated": 1,
    "infeasible": 1,
    "rejected": 1,
    "unknown": 3,
}

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
output = click.option(
    "-o",
    "--save",
    "output",
    type=click.Path(dir_okay=False),
    help="Save the certificate to this file.",
)
timeout = click.option("--timeout", type=float, metavar="SECONDS", help="Give up after this long.")
seed = click.option("--seed", type=int, default=0, help="For the search's random choices.")
model_output = click.option(
    "--output", "model_output", metavar="NAME", help="Which of an ONNX model's outputs to take."
)
activation = click.option(
    "--activation",
    metavar="NAME",
    help="For plain weights: relu, tanh, sigmoid, softplus, leaky-relu:SLOPE, maxmin, "
    "householder:U1,U2,... or slopes:LOW,HIGH.",
)


def finish(result: "Result", as_json: bool, output: str | None) -> int:
    import json

    click.echo(json.dumps(result.to_json(), allow_nan=False) if as_json else str(result))
    save(result, output)
    return STATUS[result.verdict]


def save(result: "Result", output: str | None) -> None:
    """Every command's result passes here, which is where --report finds it."""
    click.get_current_context().meta[RESULT] = result
    if output is not None and result.certificate is None:
        click.echo(f"warning: {output} was not written, as there is no certificate", err=True)
    elif output is not None:
        result.save(output)
