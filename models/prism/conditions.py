"""The states that satisfy an expression over a model's variables and labels."""

from functools import cache

import numpy as np
from lark import Token

from ..errors import InputError, excerpt, located
from ..mdp.model import Mdp
from ..mdp.names import States
from ..numbers import Array
from .scope import Scope
from .syntax import Node, at, parse_expression
from .terms import BOOL, Term, leaf


def scope_of(mdp: Mdp) -> Scope:
    return mdp.scope or Scope(words=np.zeros((1, mdp.size), np.int64))


def labelled(mdp: Mdp, token: Token) -> Array:
    """The states with this label or name, which need not be in quotes."""
    with located(at(token)):
        try:
            return mdp.members(States((token.strip('"'),)))
        except InputError as error:
            raise InputError(f"{error}{scope_of(mdp).case_hint(token)}") from None


def holding(mdp: Mdp, condition: Node) -> Array:
    scope, marked = scope_of(mdp), dict[Term, Array]()

    @cache
    def label(token: Token) -> Term:
        marked[term := leaf(BOOL)] = labelled(mdp, token)
        return term

    return scope.truth(scope.term(condition, BOOL, label=label), marked.__getitem__)


def satisfying(mdp: Mdp, condition: str) -> Array:
    with located(excerpt(condition)):
        return holding(mdp, parse_expression(condition))
