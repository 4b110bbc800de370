"""The `soundly` command. Jobs are imported where they run, so that --help loads nothing heavy."""

import sys
import traceback
import warnings
from typing import TYPE_CHECKING

import click

from ..jobs.output import InputError, check_destination

if TYPE_CHECKING:
    from ..jobs.result import Result

STATUS = {"proved": 0, "accepted": 0, "violated": 1, "rejected": 1, "unknown": 3}
BAD_INPUT, INTERRUPTED = 2, 130

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
output = click.option(
    "-o", "--output", type=click.Path(dir_okay=False), help="Save the certificate to this file."
)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="soundly", prog_name="soundly")
def commands() -> None:
    """Certify neural networks, with proofs that anyone can check.

    Exit status: 0 proved or accepted, 1 violated or rejected, 2 bad input, 3 unknown.
    """


@commands.command()
@click.argument("network")
@click.argument("property")
@click.option("--timeout", type=float, metavar="SECONDS", help="Give up after this long.")
@click.option("--seed", type=int, default=0, help="For the attack's random points.")
@output
@as_json
def certify(
    network: str, property: str, timeout: float | None, seed: int, output: str | None, as_json: bool
) -> int:
    """Prove a property, or find an input that breaks it.

    NETWORK is an ONNX file. PROPERTY is a VNN-LIB file, which describes the unsafe set.
    """
    from ..jobs.certify import certify

    check_destination(output, [network, property])
    return _finish(certify(network, property, timeout=timeout, seed=seed), as_json, output)


@commands.command()
@click.argument("network")
@click.argument("property")
@click.option(
    "--method",
    type=click.Choice(["interval", "zonotope", "linear"], case_sensitive=False),
    default="linear",
    show_default=True,
)
@output
@as_json
def bounds(network: str, property: str, method: str, output: str | None, as_json: bool) -> int:
    """Bound each output over a property's input boxes."""
    from ..jobs.bounds import bounds

    check_destination(output, [network, property])
    return _finish(bounds(network, property, method=method), as_json, output)


@commands.command()
@click.argument("certificate")
@click.argument("inputs", nargs=-1, required=True)
@click.option(
    "--exact",
    is_flag=True,
    help="Replay in rationals, and compare our reading with ONNX's reference evaluator.",
)
@as_json
def recheck(certificate: str, inputs: tuple[str, ...], exact: bool, as_json: bool) -> int:
    """Check a saved certificate, with no search.

    INPUTS are your own copies of the network and the property.
    """
    from ..jobs.recheck import recheck

    return _finish(recheck(certificate, *inputs, exact=exact), as_json, None)


@commands.command()
@output
@as_json
def demo(output: str | None, as_json: bool) -> int:
    """Certify the braking controller that ships with soundly."""
    from ..jobs.demo import demo

    check_destination(output, [])
    return _finish(demo(), as_json, output)


def _finish(result: "Result", as_json: bool, output: str | None) -> int:
    import json

    click.echo(json.dumps(result.to_json(), allow_nan=False) if as_json else str(result))
    if output is not None and result.certificate is None:
        click.echo(f"warning: {output} was not written, as there is no certificate", err=True)
    elif output is not None:
        result.save(output)
    return STATUS[result.verdict]


def run(arguments: list[str]) -> int:
    """The exit status. Python and click both fail with 1, which here would read as "violated"."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = lambda message, *_, **__: click.echo(
                f"warning: {message}", err=True
            )
            return commands.main(arguments, "soundly", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        return BAD_INPUT
    except InputError as error:
        click.echo(f"error: {error}", err=True)
        return BAD_INPUT
    except click.Abort:
        click.echo("interrupted", err=True)
        return INTERRUPTED
    except MemoryError:
        click.echo("unknown: out of memory", err=True)
    except Exception:
        click.echo(f"{traceback.format_exc()}unknown: this is a fault in soundly", err=True)
    return STATUS["unknown"]


def main() -> None:
    sys.exit(run(sys.argv[1:]))
