"""Turning what a user passes as a model into an Mdp."""

import os
from pathlib import Path
from typing import Any

from ...models.errors import InputError
from ...models.mdp.model import Mdp


def load_model(source: Any) -> Mdp:
    """From a .toml or .csv file, "gym:ID", a Gymnasium environment, or nested dictionaries."""
    from ...models.mdp import csv_file, environments, tables

    if isinstance(source, Mdp):
        return source
    if isinstance(source, str) and source.startswith(environments.PREFIX):
        return environments.read_environment(source)
    if isinstance(source, str | os.PathLike):
        kind = Path(Path(source).name.lower().removesuffix(".gz")).suffix
        if kind not in (".toml", ".csv", ".tsv", ".txt"):
            raise InputError(
                f"{source}: a model is a .toml or .csv file, or gym: and an environment's id"
            )
        return tables.read_toml(source) if kind == ".toml" else csv_file.read_csv(source)
    if isinstance(source, dict):
        return tables.from_table(source)
    if hasattr(source, "unwrapped"):
        return environments.from_gymnasium(source)
    raise InputError(
        f"a model is a path, an environment, a dictionary or an Mdp, not {type(source).__name__}; "
        "for arrays, use soundly.mdp.from_mdptoolbox or from_quantecon"
    )
