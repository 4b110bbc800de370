"""Telling what kind of policy a user has given, without importing its library."""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files import PACKERS, FilePath
from ..network.graph import Network

_PICKLES = (".zip", ".pt", ".pth", ".pkl")
_NETWORK_FILES = (".onnx", ".npz", ".npy", ".mat", *_PICKLES)


def _is_from(source: Any, module: str, name: str) -> bool:
    """An object of a class can exist only once the class's module is imported."""
    return isinstance(source, getattr(sys.modules.get(module), name, ()))


def is_torch_module(source: Any) -> bool:
    return _is_from(source, "torch.nn", "Module")


def is_agent(source: Any) -> bool:
    return _is_from(source, "stable_baselines3.common.base_class", "BaseAlgorithm") or _is_from(
        source, "stable_baselines3.common.policies", "BasePolicy"
    )


def refuse_pickles(path: FilePath) -> None:
    if Path(path).suffix.lower() in _PICKLES:
        raise InputError(
            "a saved Stable-Baselines3 or torch model is a pickle, which could run any code, so it "
            "is not opened. Export it to ONNX, or load it in Python and pass the model"
        )


def is_network(policy: Any) -> bool:
    """As against a table of actions, in any of its forms."""
    if isinstance(policy, str | os.PathLike):
        name = Path(Path(policy).name.lower())
        return (Path(name.stem) if name.suffix in PACKERS else name).suffix in _NETWORK_FILES
    if isinstance(policy, list | tuple):
        layer = next(iter(policy), None)
        weights = layer[0] if isinstance(layer, list | tuple) and len(layer) == 2 else layer
        return (
            isinstance(weights, list | tuple | np.ndarray) and np.array(weights, object).ndim == 2
        )
    is_loaded = isinstance(policy, Network) or _is_from(policy, "onnx", "ModelProto")
    return is_loaded or is_agent(policy) or is_torch_module(policy)
