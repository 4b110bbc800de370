"""Small MDPs, and their answers when parts of a true witness are replaced."""

from fractions import Fraction as F

import numpy as np
import pytest
from builders import ROOT

from soundly import mdp
from soundly.jobs.mdp.questions import answer
from soundly.models.mdp.model import Mdp
from soundly.models.mdp.question import Question
from soundly.models.mdp.scaled import Scaled
from soundly.models.numbers import exact_array
from soundly.models.run import Run
from soundly.solvers.mdp.advisor import Advisor
from soundly.verify.verdict import Rejected

HOME = mdp.load_model(ROOT / "examples/mdps/home-field.toml")
GAMBLE = {
    "s": {
        "wait": {"to": "s"},
        "try": {"to": {"goal": "2/5", "sink": "3/5"}, "reward": {"goal": 1}},
    },
    "goal": {},
    "sink": {},
}
SPEED = {"s": {"wait": {"to": "s"}, "go": {"to": "goal", "reward": -1}}, "goal": {}}
SWING = {"a": {"go": {"to": "b", "reward": 1}}, "b": {"go": {"to": "a", "reward": -1}}}
TINY = F(1, 10**30)


def _part(given):
    if isinstance(given, str):
        return Scaled(exact_array([F(word) for word in given.split()]))
    return np.array(given, None if given else int) if isinstance(given, list | tuple) else given


def forged(model, question, name="", also=(), **parts):
    """The answer when these parts replace those of one true witness, or with `alone` all of it.

    Text gives exact numbers. `also` has parts for other witnesses, by name.
    """
    model = model if isinstance(model, Mdp) else mdp.load_model({"states": model})
    question = question if isinstance(question, Question) else Question("solve", question)
    advisor = Advisor(Run())

    def ask(asked, problem):
        given = dict({name: parts, **dict(also)}.get(asked, {}))
        true = {} if given.pop("alone", False) else advisor(asked, problem)
        return {**true, **{key.replace("_", " "): _part(part) for key, part in given.items()}}

    return answer(model, question, ask, Run())


def refused(fault, *arguments, **parts):
    with pytest.raises(Rejected, match=fault):
        forged(*arguments, **parts)
