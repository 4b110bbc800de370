"""An MDP from the transition table of one of Gymnasium's tabular environments."""

import inspect
import json
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError, excerpt, located
from .building import Outcome, completed, from_outcomes, place
from .floats import given_number
from .model import REWARD, Mdp

PREFIX = "gym:"
_PLAIN_WRAPPERS = (
    "TimeLimit",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "Monitor",
    "RecordVideo",
    "RenderCollection",
    "HumanRendering",
)


def read_environment(source: str) -> Mdp:
    """From text such as gym:FrozenLake-v1,map_name=8x8,is_slippery=false."""
    name, *settings = re.split(r",\s*(?=\w+=)", source.removeprefix(PREFIX))
    options: dict[str, Any] = {}
    for key, _, written in (setting.partition("=") for setting in settings):
        value = written.strip()
        try:
            options[key] = json.loads(
                value.lower() if value.lower() in ("true", "false") else value
            )
        except ValueError:
            options[key] = value
    with located(source):
        return from_gymnasium(_make(name, options))


def _make(name: str, options: Mapping[str, Any]) -> Any:
    try:
        import gymnasium
    except ImportError:
        raise InputError('needs Gymnasium: install soundly with the extra "gymnasium"') from None
    if ":" in name:
        raise InputError("would import a module; make the environment in Python and pass it")
    try:
        with warnings.catch_warnings(action="ignore"):
            environment = gymnasium.make(name, **options)
    except Exception as error:  # an environment may raise anything at an option
        raise InputError(f"Gymnasium cannot make it: {excerpt(error, 200)}") from None
    # Any text, even "no", would count as true.
    for key, parameter in inspect.signature(type(environment.unwrapped)).parameters.items():
        if isinstance(parameter.default, bool) and isinstance(options.get(key), str):
            raise InputError(f"{key} must be true or false, not {excerpt(options[key])}")
    return environment


def from_gymnasium(
    environment: Any,
    *,
    discount: Any = None,
    labels: Mapping[str, Any] | None = None,
    costs: Mapping[str, Callable[[int, int, int, float], Any]] | None = None,
    **options: Any,
) -> Mdp:
    """From an environment, or from its id and options.

    A label is some states, or a function of the state. A cost is a function of the state, the
    action, the next state and the reward.
    """
    if isinstance(environment, str):
        environment = _make(environment, options)
    elif options:
        raise InputError("options go with an environment's id, not with one that is already made")
    core = environment.unwrapped
    if hasattr(core, "num_envs"):
        raise InputError("expected one environment, or its id, not a vector of them")
    if not hasattr(core, "P") or not hasattr(core, "initial_state_distrib"):
        raise InputError(
            "is not tabular: it needs the tables P and initial_state_distrib. For a controller in "
            "a continuous plant, write down the dynamics and use `soundly reach`"
        )
    time_limit = _time_limit(environment)
    if getattr(core, "fickle_passenger", False):
        raise InputError("a fickle passenger is not in the environment's transition table")
    table = core.P if isinstance(core.P, Mapping) else dict(enumerate(core.P))
    start = {
        int(s): core.initial_state_distrib[s] for s in np.flatnonzero(core.initial_state_distrib)
    }
    ends = _ends(table, set(start))
    outcomes = []
    for state, actions in table.items():
        for action, results in actions.items() if ends.get(state) != state else ():
            with located(place(state, action)):
                for probability, after, reward, terminated in results or [(0, state, 0, False)]:
                    amounts = {
                        n: given_number(f(state, action, after, reward) * 1)
                        for n, f in (costs or {}).items()
                    }
                    amounts[REWARD] = given_number(reward)
                    successor = ends.get(after, after) if terminated else after
                    outcomes.append(
                        Outcome(state, action, successor, given_number(probability), amounts)
                    )
    states = list(dict.fromkeys([*table, *ends.values()]))
    mdp = replace(from_outcomes(states, outcomes), time_limit=time_limit)
    marked = {"terminated": list(ends.values())}
    marked |= {str(state): [state, copy] for state, copy in ends.items() if copy != state}
    for name, chosen in (_lake_labels(core) | dict(labels or {})).items():
        chosen = list(filter(chosen, table)) if callable(chosen) else chosen
        inside = mdp.labelled({name: chosen}).labels[str(name)]
        chosen = [states[s] for s in np.flatnonzero(inside)]
        marked[name] = chosen + [ends[state] for state in chosen if state in ends]
    return completed(mdp, discount, start, marked)


def _time_limit(environment: Any) -> int | None:
    """Any other wrapper may change the rewards or the moves, which the table would not show."""
    limits = []
    while environment is not environment.unwrapped:
        if (kind := type(environment).__name__) not in _PLAIN_WRAPPERS:
            raise InputError(
                f"the table does not show the wrapper {kind}; pass env.unwrapped to ignore it"
            )
        limits += [environment._max_episode_steps] if kind == "TimeLimit" else []
        environment = environment.env
    return min(limits, default=None)


def _ends(table: Mapping[int, Any], starts: set[int]) -> dict[int, Any]:
    """The terminal state for each state that an episode can end in.

    The table lists moves even from there. If an episode can also go on in it, it gets a copy.
    """
    entered = {
        (int(after), bool(terminated))
        for row in table.values()
        for results in row.values()
        for p, after, _, terminated in results
        if p
    }
    running = starts | {state for state, terminated in entered if not terminated}
    ending = sorted(state for state, terminated in entered if terminated)
    return {state: f"{state} (ended)" if state in running else state for state in ending}


def _lake_labels(core: Any) -> dict[str, Any]:
    cells = np.ravel(getattr(core, "desc", []))
    if len(cells) != len(core.P) or not set(cells.tolist()) <= {b"S", b"F", b"H", b"G"}:
        return {}
    holes = np.flatnonzero(cells == b"H").tolist()
    return {"goal": np.flatnonzero(cells == b"G").tolist(), "hole": holes, "failure": holes}
