"""From a file or dictionaries, and perhaps a controller, to a loop."""

import os
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ...models.errors import InputError, located
from ...models.files import FilePath
from ...models.loop.description import Loop
from ...models.loop.reading import loop_from
from ...models.network.graph import Network
from ...models.network.tails import with_tail
from ...models.toml_file import no_line, read_table
from ...verify.verdict import insist
from ..inputs import NetworkSource, concrete, load_network

LoopSource = FilePath | Mapping[str, Any]


def load_loop(
    source: LoopSource,
    controller: NetworkSource | None,
    steps: int | None,
    are_certified: bool = False,
) -> Loop:
    """Steps that `are_certified` come from a certificate, so it is at fault if they do not fit."""
    is_file = isinstance(source, str | os.PathLike)
    if not is_file and not isinstance(source, Mapping):
        raise InputError(f"a loop is a path or a dictionary, not {type(source).__name__}")
    with located(source) if is_file else nullcontext():
        table, line = read_table(source) if is_file else (source, no_line)
        if are_certified:
            insist((steps is None) == ("invariant" in table), "it was made for another loop")

        def network() -> Network:
            given = table.get("controller") if controller is None else controller
            if given is None:
                raise InputError('lacks controller, as in controller = "policy.onnx"')
            if isinstance(source, str | os.PathLike) and controller is None:
                given = _beside(source, table)
            options = {key: table.get(key) for key in ("output", "activation")}
            found = with_tail(concrete(load_network(given, **options)))
            if found.tail:
                raise InputError(
                    "the controller picks a class, but a plant needs its action's value"
                )
            return found

        return loop_from(table, line, network, steps)


def _beside(path: FilePath, table: Mapping[str, Any]) -> Path:
    return Path(path).parent / str(table.get("controller"))


def controller_of(path: FilePath) -> Path:
    """The file that a loop's own file names."""
    with located(path):
        return _beside(path, read_table(path)[0])
