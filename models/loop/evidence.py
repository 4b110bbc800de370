"""The certificate of a loop. docs/loop-proofs.md has its format."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..certificate import LOOP, Certificate
from ..network.proof import ProofTree, decode_tree
from ..numbers import Array
from ..stored import short_rationals, whole
from .description import Loop
from .unrolling import unrolled


class Stage(NamedTuple):
    """The last set, cut into this many cells along each state, is followed for some steps."""

    cells: tuple[int, ...]
    is_fresh: bool
    """Whether all of it is followed, or only the parts that the stage before reached."""
    sets: Array
    """For each step, a row of lower ends and a row of upper ends."""


class Plan(NamedTuple):
    stages: Sequence[Stage] = ()
    repeats: int | None = None
    """A step whose set holds the last one."""


@dataclass(frozen=True, eq=False)
class Safety:
    """The tree answers for the steps up to `searched`, and the stages for the rest."""

    plan: Plan
    searched: int
    tree: ProofTree


@dataclass(frozen=True, eq=False)
class Escape:
    """A first state and the disturbances, with which a limit is broken at step 0 or `steps`."""

    steps: int
    point: Array


def hashes(loop: Loop) -> dict[str, str]:
    return {"controller": loop.controller.digest, "loop": unrolled(loop, 1).digest}


def certificate_of(loop: Loop, evidence: Safety | Escape, words: str) -> Certificate:
    claim = {"words": words, "steps": None if loop.invariant else loop.steps}
    if isinstance(evidence, Escape):
        body = {"step": evidence.steps, "input": [str(value) for value in evidence.point]}
        return Certificate(LOOP, claim, hashes(loop), body)
    body, arrays = evidence.tree.encode()
    stages, repeats = evidence.plan
    listed = [{"steps": len(s.sets), "cells": list(s.cells), "fresh": s.is_fresh} for s in stages]
    sets = np.concatenate([np.zeros(0), *(stage.sets.ravel() for stage in stages)])
    body |= {"searched": evidence.searched, "stages": listed, "repeats": repeats}
    return Certificate(LOOP, claim, hashes(loop), body, arrays | {"sets": sets})


def evidence_in(certificate: Certificate, loop: Loop) -> Safety | Escape:
    """Raises KeyError, OverflowError, TypeError or ValueError if the data has another form."""
    body = certificate.body
    if "input" in body:
        point = np.array(short_rationals(body["input"]), object)
        return Escape(whole(body["step"]), point)
    rest = certificate.arrays["sets"].astype(np.float64).reshape(-1, 2, len(loop.states))
    stages = []
    for stage in body["stages"]:
        sets, rest = np.split(rest, [whole(stage["steps"])])
        if len(sets) != stage["steps"] or type(stage["fresh"]) is not bool:
            raise ValueError("a stage lacks a set, or does not say whether it is fresh")
        stages.append(Stage(tuple(map(whole, stage["cells"])), stage["fresh"], sets))
    if len(rest):
        raise ValueError("a set belongs to no stage")
    plan = Plan(stages, None if body["repeats"] is None else whole(body["repeats"]))
    return Safety(plan, whole(body["searched"]), decode_tree(body, certificate.arrays))
