"""The commands on networks."""

import os
import re
from typing import Any

import click

from ..jobs.output import check_destination
from .batches import destination, jobs, scheduler
from .shared import BAD_INPUT, activation, as_json, finish, model_output, output, seed, timeout


@click.command()
@click.argument("network")
@click.argument("property", required=False)
@click.option(
    "--float32", is_flag=True, help="Prove it for float32 execution, in any order of summation."
)
@activation
@model_output
@timeout
@seed
@jobs
@scheduler
@destination
@as_json
def certify(
    network: str,
    property: str | None,
    model_output: str | None,
    output: str | None,
    as_json: bool,
    **options: Any,
) -> int:
    """Prove a property, or find an input that breaks it.

    NETWORK is an ONNX file, or an .npz or .mat file of weights. PROPERTY is a VNN-LIB file, which
    describes the unsafe set.

    In place of both may stand a CSV file of instances: network, property, timeout on each line.
    """
    from ..jobs.certify import certify

    if property is None:
        batch = certify(network, output=model_output, folder=output, **options)
        status = finish(batch, as_json, None)
        return BAD_INPUT if batch.counts["error"] else status
    if output is not None and os.path.isdir(output):
        raise click.BadParameter(f"{output} is a folder, but one instance has one certificate file")
    check_destination(output, [network, property])
    return finish(certify(network, property, output=model_output, **options), as_json, output)


@click.command()
@click.argument("network")
@click.argument("property")
@click.option(
    "--method",
    type=click.Choice(["interval", "zonotope", "linear", "optimised"], case_sensitive=False),
    default="linear",
    show_default=True,
)
@activation
@model_output
@timeout
@output
@as_json
def bounds(
    network: str,
    property: str,
    model_output: str | None,
    output: str | None,
    as_json: bool,
    **options: Any,
) -> int:
    """Bound each output over a property's input boxes."""
    from ..jobs.bounds import bounds

    check_destination(output, [network, property])
    return finish(bounds(network, property, output=model_output, **options), as_json, output)


@click.command()
@click.argument("network")
@click.argument("data")
@click.option(
    "--eps",
    metavar="E",
    help="The radius, or one for each input, as in 0.1,0.5. Without it, each point's own is "
    "bracketed.",
)
@click.option("--delta", metavar="D", help="For a continuous action: how far any output may move.")
@click.option(
    "--no-labels",
    "labels",
    flag_value=False,
    default=None,
    type=bool,
    help="DATA holds observations alone.",
)
@click.option(
    "--norm",
    type=click.Choice(["inf", "2", "1"], case_sensitive=False),
    default="inf",
    show_default=True,
)
@click.option("--clip", type=(str, str), metavar="LOW HIGH", help="The valid range of the inputs.")
@click.option(
    "--effort",
    type=float,
    metavar="SECONDS",
    help="Search each hard point this long: by default 2, or 0.2 without --eps.",
)
@activation
@model_output
@timeout
@seed
@jobs
@scheduler
@destination
@as_json
def robustness(
    network: str,
    data: str,
    model_output: str | None,
    output: str | None,
    as_json: bool,
    **options: Any,
) -> int:
    """Certify or break each point of a data set.

    DATA is an .npz file with x and y, or a CSV file with the label first. Without labels, each
    point must keep the network's own action.

    For -o, a new name with no extension is a folder.
    """
    from ..jobs.robustness import robustness

    if output is not None and _names_folder(output):
        options["folder"], output = output, None
    check_destination(output, [network, data])
    return finish(robustness(network, data, output=model_output, **options), as_json, output)


def _names_folder(path: str) -> bool:
    if os.path.exists(path):
        return os.path.isdir(path)
    return not re.search(r"\.[^\W\d]\w*$", path)
