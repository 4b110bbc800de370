"""A policy network fitted to an MDP: what it sees in each state, and what its outputs mean."""

import os
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..dataset import Dataset, flat_inputs, has_decimals, output_names, read_dataset
from ..delimited import cell_number, read_table
from ..errors import InputError, excerpt, located
from ..files import FilePath
from ..mdp.model import Mdp
from ..mdp.names import Name, text
from ..mdp.policy_tables import action_columns
from ..network.classifier import with_two_classes
from ..network.graph import Network
from ..numbers import Array, nearest_float

MAX_ONE_HOT = 30_000


@dataclass(frozen=True, eq=False)
class Controller:
    """A *row* is a state that has several actions. In the others the network has no say."""

    mdp: Mdp
    network: Network
    states: Array
    """By row."""
    observations: Array
    choices: Array
    """By row and output: the choice that it stands for, or -1 if the state lacks that action."""
    notes: tuple[str, ...]

    @cached_property
    def offered(self) -> Array:
        return self.choices >= 0

    def points(self, rows: Array | int) -> Array:
        return self.observations[rows].astype(np.float64)

    def allowing(self, outputs: Array) -> Array:
        """By choice, from a mask by row and output."""
        allowed = np.ones(self.mdp.choices, bool)
        allowed[self.choices[self.offered & ~outputs]] = False
        return allowed

    @property
    def digest(self) -> str:
        """Of the observations, as a data set with no labels."""
        return Dataset(self.observations, None, (), False).digest


def fit(mdp: Mdp, network: Network, observations: Any) -> Controller:
    states = np.flatnonzero(np.diff(mdp.first_choice) > 1)
    if not len(states):
        raise InputError("no state of the model has a choice of actions for the network to make")
    actions = action_columns(mdp)
    if observations is None:
        seen, note = _own_observations(mdp, network, states, len(actions))
    else:
        seen, note = _given_observations(mdp, network, states, observations)
    if network.reading.get("actions") == "continuous":
        raise InputError(
            f"the policy gives continuous actions of shape [{network.outputs}], but the model has "
            f"{len(actions)} discrete ones; for a continuous plant, use `soundly reach`"
        )
    if network.outputs != len(actions) and (network.outputs, len(actions)) != (1, 2):
        raise InputError(_misfit(network, f"observations of shape [{seen.shape[1]}]", len(actions)))
    network = with_two_classes(network)
    if network.tail and network.tail.labels:
        named = [text(label) for label in output_names(network)]
        if set(named) != set(map(text, actions)):
            raise InputError(f"the policy's actions are {excerpt(named, 80)}, unlike the model's")
        actions = named
    outputs = {text(action): k for k, action in enumerate(actions)}
    output = np.array([outputs.get(text(action), -1) for action in mdp.actions])[mdp.action]
    choices, own = np.full((len(states), len(actions)), -1), np.isin(mdp.owner, states)
    choices[np.searchsorted(states, mdp.owner[own]), output[own]] = np.flatnonzero(own)
    notes = [note]
    if list(outputs) != [str(k) for k in range(len(actions))]:
        notes.append(f"The outputs score the actions {excerpt(', '.join(outputs), 200)}, in order.")
    if (choices < 0).any():
        notes.append("Where a state lacks some actions, the best of its own is taken.")
    return Controller(mdp, network, states, seen, choices, tuple(filter(None, notes)))


def _misfit(network: Network, seen: str, actions: int) -> str:
    return (
        f"the policy takes inputs of shape [{network.inputs}] and gives outputs of shape "
        f"[{network.outputs}], but the model has {seen} and {actions} actions"
    )


def _own_observations(mdp: Mdp, network: Network, states: Array, actions: int) -> tuple[Array, str]:
    """Gymnasium's states, and those of arrays, are numbers from 0."""
    names = list(mdp.states)
    count = next((k for k, name in enumerate(names) if name != k), len(names))
    if states[-1] >= count:
        raise InputError(
            "the model's states have names, so give each one's observation: with --observations, "
            "or to recheck as a third input"
        )
    if network.reading.get("one-hot", 0) > 1:
        raise InputError(
            "the policy sees several discrete numbers, not the state's own; give each state's "
            "observation, as their one-hot vectors in a row"
        )
    if network.inputs == 1:
        return states[:, None], "The network sees the state's number."
    if network.inputs != count:
        seen = f"{count:,} states, for one-hot observations of shape [{count}],"
        raise InputError(f"{_misfit(network, seen, actions)}; or give --observations")
    if count > MAX_ONE_HOT:
        raise InputError(f"one-hot observations are for at most {MAX_ONE_HOT:,} states")
    return states[:, None] == np.arange(count), "The network sees the state as a one-hot vector."


def _given_observations(mdp: Mdp, network: Network, states: Array, given: Any) -> tuple[Array, str]:
    def in_order(by_state: Mapping[int, Any]) -> Array:
        return np.array([_row(by_state, s, mdp.states[s], network) for s in states.tolist()])

    is_file = isinstance(given, str | os.PathLike)
    if is_file and Path(given).suffix.lower() not in (".npy", ".npz"):
        with located(given):
            by_state, columns = _read_table(given, mdp, network)
            seen = in_order(by_state)
        rounded = " Each decimal is taken as the nearest float64." * has_decimals(seen)
        return seen, f"The inputs are the columns {excerpt(', '.join(columns), 200)}.{rounded}"
    with nullcontext() if is_file else located("observations"):
        if isinstance(given, Mapping):
            by_state = {mdp.number_of(name): row for name, row in given.items()}
            if len(by_state) < len(given):
                raise InputError("a state is listed twice")
            return in_order(by_state), ""
        if callable(given):
            return in_order({s: given(mdp.states[s]) for s in states.tolist()}), ""
        rows = read_dataset(given, network, labelled=False).inputs
    # A list that passes over a terminal state would give each later state another's row.
    acting = np.flatnonzero(mdp.action[mdp.first_choice[:-1]] != mdp.actions.index(None))
    last = states[-1] if states[-1] < len(states) else acting[-1]
    if not last < len(rows) <= mdp.size:
        raise InputError(f"there are {len(rows):,} observations for {mdp.size:,} states")
    return rows[states], ""


def _row(by_state: Mapping[int, Any], state: int, name: Name, network: Network) -> Array:
    place = f"state {excerpt(text(name))}"
    if state not in by_state:
        raise InputError(f"{place} has no observation")
    return flat_inputs([by_state[state]], network, lambda _: place)[0]


def _read_table(path: FilePath, mdp: Mdp, network: Network) -> tuple[dict[int, Any], list[str]]:
    """Each column but `state` is an input, in order. A state with no choice may have none."""
    found, row = dict[int, Any](), {}
    for line, row in read_table(path, ("state",), ".*"):
        with located(f"line {line}"):
            if (state := mdp.number_of(name := row.pop("state") or "")) in found:
                raise InputError(f"state {excerpt(name)} is listed twice")
            if any(row.values()) or len(mdp.choices_of(state)) > 1:
                network.check_shape([len(row)])
                found[state] = [nearest_float(cell_number(cell or "")) for cell in row.values()]
    return found, list(row)
