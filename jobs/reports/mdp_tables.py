"""What a report adds to a result about an MDP, besides pictures."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ...report import mdp as words
from ...report.pages.content import Entry, Table, table
from ...report.pages.naming import Naming

EXACT = "The model's numbers are taken exactly as they were read."


def _states(result: Any) -> Table:
    policy, visits = result.policy, result.occupancy
    choice = getattr(policy, "in_state", None) or getattr(policy, "look_up", None)
    header = ["state", "value"]
    if choice:
        header.append("first action" if len(result.schedule) > 1 else "action")
    rows = (
        [words.name(state), _number(value)]
        + ([words.action_words(choice(k))] if choice else [])
        + ([] if visits is None else [_visits(visits.look_up(k))])
        for k, (state, value) in enumerate(result.values.items())
    )
    header += ["occupancy"] * (visits is not None)
    return table("States", header, rows, len(result.values), most=24)


def _number(value: Any) -> str:
    return words.number(value, 16).replace("~-", "≈−").replace("~", "≈")


def _visits(by_action: Any) -> str:
    taken = {action: share for action, share in by_action.items() if share}
    return words.numbers_by_name(taken, _number) if len(taken) > 1 else _number(sum(taken.values()))


def of_solution(entry: Entry, result: Any, naming: Naming, folder: Path) -> Entry:
    tables = [] if result.values is None else [_states(result)]
    if result.show_q and result.q:
        rows = (
            [words.name(s), words.name(a), _number(q), _number(result.advantages[s][a])]
            for s, row in result.q.items()
            for a, q in row.items()
        )
        header = ["state", "action", "Q", "advantage"]
        tables.append(table("Actions", header, rows, result.q.mdp.choices))
    if result.frontier:
        rows = ([_number(point.cost), _number(point.value)] for point in result.frontier)
        tables.append(
            table("The frontier’s corners", ["budget", "value"], rows, len(result.frontier))
        )
    tabled = ("States", "Policy", "Frontier", *["Actions"] * (result.values is not None))
    return replace(
        entry,
        assumptions=[EXACT, *entry.assumptions],
        findings={label: text for label, text in entry.findings.items() if label not in tabled},
        tables=tables,
    )
