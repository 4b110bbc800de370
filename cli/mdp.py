"""The commands on Markov decision processes."""

from collections.abc import Callable
from typing import Any

import click

from ..jobs.output import check_destination
from .shared import BAD_INPUT, activation, as_json, finish, model_output, output, timeout


def _pairs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
    pairs = {name: value for name, _, value in (text.rpartition("=") for text in given)}
    if "" in pairs or len(pairs) < len(given):
        raise click.BadParameter("expected NAME=NUMBER, with each name once")
    return pairs or None


def _listed(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
    return list(given) or None


def _start(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
    return given[0] if len(given) == 1 else _pairs(context, option, given)


def _states(*names: str, help: str) -> Callable[[Any], Any]:
    return click.option(*names, multiple=True, metavar="STATES", callback=_listed, help=help)


start = click.option(
    "--start",
    multiple=True,
    callback=_start,
    metavar="STATE",
    help="Start here. For a distribution, repeat it as STATE=PROBABILITY.",
)
constants = click.option(
    "--const",
    multiple=True,
    metavar="N=20,p=0.7",
    help="The constants that a PRISM file leaves open.",
)
_SHARED = [
    click.option("--discount", metavar="G", help="In [0, 1], in place of the model's own."),
    click.option(
        "--query",
        multiple=True,
        callback=_listed,
        help="""Such as 'Pmax=? [F "goal"]' or 'R{"time"}min=? [F x=3]'.""",
    ),
    constants,
    click.option("--horizon", type=int, metavar="STEPS", help="Sum over this many steps."),
    click.option("--average", is_flag=True, help="The long-run average per step."),
    click.option("--temperature", metavar="T", help="Soft values, with this weight on entropy."),
    _states("--safety", help="Solve the safety equation, with this label or state as failure."),
    click.option("--of", metavar="COST", help="Sum this cost in place of the reward."),
    click.option("--minimise", "--minimize", "minimise", is_flag=True, help="Less is better."),
    start,
    click.option("--q", "show_q", is_flag=True, help="Show Q and the advantages."),
    timeout,
    output,
    as_json,
]


def _shared_options(command: Any) -> Any:
    for option in reversed(_SHARED):
        command = option(command)
    return command


@click.command()
@click.argument("model")
@_shared_options
@click.option(
    "--props", metavar="FILE", help="Ask its queries, or those of them that --query names."
)
@click.option("--precision", metavar="WIDTH", help="Prove an interval this narrow, from floats.")
@click.option(
    "--budget",
    multiple=True,
    callback=_pairs,
    metavar="COST=LIMIT",
    help="Keep a cost's expected sum within a limit.",
)
@click.option("--frontier", is_flag=True, help="Find the best value for every size of one budget.")
@click.option("--occupancy", is_flag=True, help="Show the policy's occupancy measure.")
@click.option(
    "--method",
    type=click.Choice(["policy-iteration", "value-lp", "occupancy-lp"]),
    default="policy-iteration",
    help="Where the search starts. The answer is exact with each.",
)
@click.option("--save-policy", type=click.Path(dir_okay=False), help="Write it as a CSV table.")
def solve(
    model: str, output: str | None, as_json: bool, save_policy: str | None, **options: Any
) -> int:
    """Find an MDP's exact optimum and a policy that attains it.

    MODEL is a .toml or .csv file, a PRISM program, a .drn or .tra file, or an environment such as
    gym:FrozenLake-v1.
    """
    from ..jobs.mdp.solve import Solutions, solve

    inputs = [model, *filter(None, [options["props"]])]
    check_destination(output, inputs)
    check_destination(save_policy, inputs)
    if save_policy is not None and save_policy == output:
        raise click.UsageError("the policy and the certificate need different files")
    if isinstance(result := solve(model, **options), Solutions):
        status = finish(result, as_json, None)
        for reason in result.refused.values():
            click.echo(f"error: {reason}", err=True)
        if output is not None:
            result.save(output)
        if save_policy is not None:
            raise click.UsageError("a policy is saved for one query; name it with --query")
        return BAD_INPUT if result.refused else status
    status = finish(result, as_json, output)
    if save_policy is not None and result:
        result.save_policy(save_policy)
    return status


@click.command()
@click.argument("model")
@click.argument("policy")
@_shared_options
@_states("--failure", help="A label or state whose probability is wanted [default: failure].")
@click.option("--observations", metavar="FILE", help="What a network sees in each state.")
@click.option(
    "--eps",
    "sweep",
    multiple=True,
    metavar="E",
    help="Prove a network's worst case under this much noise, or with an amount for each input, "
    "as in 0.1,0.5. Repeat it for several.",
)
@click.option(
    "--effort",
    type=float,
    metavar="SECONDS",
    help="For each --eps, search this long [default: 20].",
)
@activation
@model_output
def evaluate(
    model: str,
    policy: str,
    sweep: tuple[str, ...],
    model_output: str | None,
    output: str | None,
    as_json: bool,
    **options: Any,
) -> int:
    """Grade a policy: value, costs, regret, failure and occupancy.

    POLICY is an ONNX network, or a CSV table with the columns state, action and probability.
    """
    from ..jobs.mdp.solve import evaluate

    check_destination(output, [model, policy, *filter(None, [options["observations"]])])
    result = evaluate(model, policy, sweep=sweep or None, output=model_output, **options)
    return finish(result, as_json, output)


@click.command()
@click.argument("model")
@click.argument("target", nargs=-1, required=True)
@click.option("--by", default="steps", show_default=True, help="steps, probability, or a cost.")
@constants
@start
@output
@as_json
def path(
    model: str,
    target: tuple[str, ...],
    const: Any,
    output: str | None,
    as_json: bool,
    **options: Any,
) -> int:
    """Find a shortest or most likely path to some labels or states."""
    from ..jobs.mdp.graph import path

    check_destination(output, [model])
    return finish(path(model, list(target), const=const, **options), as_json, output)


@click.command()
@click.argument("model")
@click.argument("failure", nargs=-1)
@constants
@start
@output
@as_json
def shield(
    model: str, failure: tuple[str, ...], output: str | None, as_json: bool, const: Any, start: Any
) -> int:
    """Find the states and actions that avoid failure for ever.

    FAILURE is some labels or states, by default the label failure.
    """
    from ..jobs.mdp.graph import shield

    check_destination(output, [model])
    return finish(
        shield(model, list(failure) or "failure", start=start, const=const), as_json, output
    )
