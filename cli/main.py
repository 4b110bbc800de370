"""The `soundly` command. Jobs are imported where they run, so that --help loads nothing heavy."""

import gc
import sys
import traceback
import warnings

import click

from ..jobs.output import InputError
from . import competition, lipschitz, loops, mdp, network, notes, proofs, reports
from .batches import with_jobs
from .shared import BAD_INPUT, STATUS

INTERRUPTED = 130
_JOBS = [
    network.certify,
    network.bounds,
    network.robustness,
    competition.verify,
    lipschitz.lipschitz,
    lipschitz.contraction,
    mdp.solve,
    mdp.evaluate,
    loops.reach,
    mdp.path,
    mdp.shield,
    notes.check,
    proofs.prove,
    reports.recheck,
]


@click.group(
    commands=[
        *(reports.reporting(with_jobs(job)) for job in _JOBS),
        competition.supports,
        reports.report,
        reports.demo,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="soundly", message="%(version)s")
@click.version_option("", "--name", message="soundly", help="Show the name and exit.")
def commands() -> None:
    """Certify neural networks and solve MDPs, with proofs that anyone can check.

    Exit status: 0 proved, solved or accepted; 1 violated, infeasible, wrong or rejected; 2 bad
    input; 3 unknown or not proved.
    """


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
    gc.set_threshold(100_000)  # imports and readers make many objects, and no garbage
    status = run(sys.argv[1:])
    gc.freeze()  # or Python would look through all of them again as it exits
    sys.exit(status)
