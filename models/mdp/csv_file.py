"""An MDP as a CSV file with a row for each transition."""

import unicodedata

from ..delimited import Row, cell_number, read_table
from ..errors import InputError, case_hint, excerpt, located
from ..files import FilePath
from .building import Outcome, from_outcomes, place
from .model import REWARD, Mdp
from .names import Name

REQUIRED = ("state", "action", "next")
OPTIONAL = r"probability|reward|cost|cost\.(?!reward$|cost$).+|label"


def read_csv(path: FilePath) -> Mdp:
    states: dict[str, int] = {}
    labels: dict[str, list[str]] = {}
    label_lines: dict[str, int] = {}
    bare: dict[str, int] = {}
    outcomes, lines = [], []
    with located(path):
        for line, row in read_table(path, REQUIRED, OPTIONAL):
            state, marks = row.pop("state"), row.pop("label", None)
            if not state:
                raise InputError(f"line {line}: the state is missing")
            states.setdefault(state, line)
            for label in (marks or "").split():
                labels.setdefault(label, []).append(state)
                label_lines.setdefault(label, line)
            if any(row.values()):
                try:  # naming the place for every row would take a fifth of the time
                    outcomes.append(_outcome(state, row))
                except InputError as error:
                    where = place(state, row["action"] or "")
                    raise InputError(f"line {line}: {where}: {error}") from None
                lines.append(line)
            elif not marks:
                bare[state] = line
        # A footer would otherwise become a state.
        for state in bare.keys() - {name for o in outcomes for name in (o.state, o.successor)}:
            raise InputError(
                f"line {bare[state]}: {excerpt(state)} has no action, and none leads to it"
            )
        _refuse_misspellings("state", states, {outcome.successor for outcome in outcomes})
        _refuse_misspellings("label", label_lines, set())
        try:
            mdp = from_outcomes(list(states), outcomes, lambda k: f"line {lines[k]}: ")
        except InputError as error:
            raise InputError(f"{error}{_action_hint(outcomes)}") from None
        return mdp.labelled(labels)


def _action_hint(outcomes: list[Outcome]) -> str:
    """An action in two spellings is two actions, neither of which sums to 1."""
    seen: dict[tuple[Name, str], Name] = {}
    for state, action, *_ in outcomes:
        if (other := seen.setdefault((state, str(action).casefold()), action)) != action:
            return case_hint(action, [other])
    return ""


def _refuse_misspellings(kind: str, lines: dict[str, int], entered: set[Name]) -> None:
    """A row declares its state, so a slip there would quietly make one that nothing leads to."""
    seen: dict[str, str] = {}
    for name, line in lines.items():
        other = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if other != name and not {name, other} <= entered:
            raise InputError(
                f"line {line}: the {kind} {excerpt(name)} looks like {excerpt(other)} "
                f"on line {lines[other]}; spell them the same, or further apart"
            )


def _outcome(state: str, row: Row) -> Outcome:
    for column, cell in row.items():
        if cell is None or (not cell and column in ("action", "next", "probability")):
            raise InputError(f"the column {excerpt(column)} has no value")
    amounts = {
        column.removeprefix("cost."): cell_number(cell or "0")
        for column, cell in row.items()
        if column == REWARD or column.startswith("cost")
    }
    return Outcome(
        state, row["action"], row["next"], cell_number(row.get("probability") or "1"), amounts
    )
