"""An MDP as nested tables: a TOML file, or the same thing as dictionaries."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ..errors import InputError, case_hint, excerpt, located
from ..files import FilePath
from ..toml_file import Line, as_table, no_line, read_table
from .building import Outcome, completed, from_outcomes, place
from .floats import given_number
from .model import REWARD, Mdp
from .names import Name, text


def read_toml(path: FilePath) -> Mdp:
    with located(path):
        return _from_table(*read_table(path))


def from_table(table: Mapping[str, Any]) -> Mdp:
    """From dictionaries in the layout of a TOML model."""
    return _from_table(table, no_line)


def _from_table(table: Mapping[str, Any], line: Line) -> Mdp:
    outcomes = list(table_outcomes(table, given_number, line))
    mdp = from_outcomes(list(table["states"]), outcomes, lambda k: line("states", *outcomes[k][:2]))
    for key in ("discount", "start", "labels"):
        settings = {"discount": None, "start": None, "labels": None} | {key: table.get(key)}
        try:
            as_table(settings["labels"] or {})
            mdp = completed(mdp, **settings)
        except InputError as error:
            raise InputError(f"{line(key)}{error}") from None
    return mdp


def table_outcomes(table: Any, number: Callable[[Any], Any], line: Line) -> Iterator[Outcome]:
    for key in as_table(table):
        try:
            as_table({key: None}, ("states", "discount", "start", "labels"))
        except InputError as error:
            raise InputError(f"{line(key)}{error}") from None
    if not isinstance(table.get("states"), Mapping):
        raise InputError("has no states; each is a table such as [states.home]")
    for state, actions in table["states"].items():
        if not isinstance(actions, Mapping):
            where = f"{line('states', state)}state {excerpt(text(state))}"
            raise InputError(f"{where}: expected a table of actions")
        for action, entry in actions.items():
            try:
                yield from _action_outcomes(state, action, entry, number)
            except InputError as error:
                where = line("states", state, action) + place(state, action)
                raise InputError(f"{where}: {error}") from None


def _action_outcomes(
    state: Name, action: Name, entry: Any, number: Callable[[Any], Any]
) -> Iterator[Outcome]:
    to = as_table(entry, ("to", "reward", "cost")).get("to")
    if not isinstance(to, Mapping | str | int | tuple) or to == {}:
        raise InputError("needs 'to': a state, or a table of probabilities by state")
    successors = to if isinstance(to, Mapping) else {to: 1}
    cost = entry.get("cost", {})
    amounts = dict(cost) if isinstance(cost, Mapping) else {"cost": cost}
    if REWARD in amounts:
        raise InputError("a cost cannot be named 'reward'")
    amounts[REWARD] = entry.get("reward", 0)
    varying = {str(name): table for name, table in amounts.items() if isinstance(table, Mapping)}
    fixed = {
        str(name): number(amount) for name, amount in amounts.items() if str(name) not in varying
    }
    for name, table in varying.items():
        for key in table.keys() - successors.keys():
            raise InputError(
                f"{excerpt(name)} names {excerpt(key)}, which is not a successor"
                + case_hint(key, successors)
            )
    for successor, probability in successors.items():
        here = (
            fixed | {n: number(t.get(successor, 0)) for n, t in varying.items()}
            if varying
            else fixed
        )
        yield Outcome(state, action, successor, number(probability), here)
