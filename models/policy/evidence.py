"""The evidence about a network's actions under noise, as data. docs/policies.md has its format."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..network.perturbation import in_folders
from ..network.proof import ProofTree, decode_tree
from ..numbers import Array
from ..stored import whole

Pair = tuple[int, int]
"""A row and an output."""


class Goal(NamedTuple):
    """That the action cannot be taken, or if it `leads`, that no other can."""

    row: int
    output: int
    leads: bool = False


@dataclass(frozen=True, eq=False)
class ActionEvidence:
    rivals: dict[Pair, int] = field(default_factory=dict)
    """An output that linear bounds show to be larger, whatever the noise."""
    trees: dict[Goal, ProofTree] = field(default_factory=dict)
    inputs: dict[Pair, Array] = field(default_factory=dict)
    """A noisy observation at which no other output is larger."""

    def encode(self, folder: str) -> tuple[list[dict[str, Any]], dict[str, Array]]:
        arrays = {
            "rivals": np.array([(*pair, k) for pair, k in self.rivals.items()], np.int64).ravel(),
            "taken": np.array(list(self.inputs), np.int64).ravel(),
            "inputs": np.ravel(list(self.inputs.values())),
        }
        proofs = []
        for goal, tree in self.trees.items():
            part, tables = tree.encode()
            arrays |= {f"{len(proofs)}/{name}": table for name, table in tables.items()}
            proofs.append(goal._asdict() | part)
        return proofs, {f"{folder}/{name}": table for name, table in arrays.items()}


def _goal(part: Mapping[str, Any]) -> Goal:
    return Goal(whole(part["row"]), whole(part["output"]), part.get("leads") is True)


def decode_evidence(
    proofs: Any, arrays: Mapping[str, Array], folder: str, width: int
) -> ActionEvidence:
    """Raises KeyError, TypeError or ValueError if the data has another form."""
    folders = in_folders(arrays)
    rivals, taken = (
        folders[folder][name].astype(np.int64, casting="safe").reshape(-1, size).tolist()
        for name, size in (("rivals", 3), ("taken", 2))
    )
    inputs = folders[folder]["inputs"].reshape(len(taken), width)
    return ActionEvidence(
        {(row, output): rival for row, output, rival in rivals},
        {_goal(part): decode_tree(part, folders[f"{folder}/{k}"]) for k, part in enumerate(proofs)},
        {(row, output): point for (row, output), point in zip(taken, inputs, strict=True)},
    )
