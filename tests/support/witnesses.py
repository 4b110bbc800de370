"""The kernel's algebra, with no search behind it."""

from soundly.verify.symbolic.algebra import Algebra
from soundly.verify.symbolic.logic import assume


class Advisor:
    """Gives the same answer whatever it is asked."""

    def __init__(self, condition=None, equation=None):
        self.establish, self.rewrite = lambda _: condition, lambda _: equation


def conclude(goal, witness, *facts, **answers):
    return Algebra(Advisor(**answers), 8).conclude(goal, witness, map(assume, facts))
