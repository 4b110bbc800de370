"""Exact results by name. A number is reduced to a Fraction only when it is looked at."""

from collections.abc import Callable, ItemsView, Iterator, Mapping, Sequence
from typing import Any

from ...models.mdp.model import Mdp
from ...models.mdp.names import Name, text
from ...models.numbers import Interval, Rational, fraction


def public(value: Any) -> Any:
    if isinstance(value, Interval):
        return Interval(*map(public, value))
    return value if value is None or isinstance(value, float) else fraction(Rational(value))


class _Items(ItemsView[Name, Any]):
    def __init__(self, view: "ByState") -> None:
        super().__init__(view)
        self._view = view

    def __iter__(self) -> Iterator[tuple[Name, Any]]:
        return zip(self._view, map(self._view.look_up, self._view.states), strict=True)


class ByState(Mapping[Name, Any]):
    def __init__(
        self, mdp: Mdp, look_up: Callable[[int], Any], states: Sequence[int] | None = None
    ) -> None:
        self.mdp, self.look_up = mdp, look_up
        self.states = range(mdp.size) if states is None else dict.fromkeys(states)

    def __getitem__(self, state: Name) -> Any:
        if (number := self.mdp.numbers.get(text(state), -1)) not in self.states:
            raise KeyError(state)
        return self.look_up(number)

    def items(self) -> Any:
        """By number, as finding a state by name means writing every name first."""
        return _Items(self)

    def __iter__(self) -> Iterator[Name]:
        if len(self.states) == self.mdp.size and isinstance(self.states, range):
            return iter(self.mdp.states)
        return (self.mdp.states[state] for state in self.states)

    def __len__(self) -> int:
        return len(self.states)

    def __repr__(self) -> str:
        return repr(dict(self))


def by_state(
    mdp: Mdp, look_up: Callable[[int], Any], states: Sequence[int] | None = None
) -> ByState:
    return ByState(mdp, lambda state: public(look_up(state)), states)


def by_action(mdp: Mdp, look_up: Callable[[int], Any]) -> ByState:
    """view[state][action], from a function of the choice."""
    return ByState(mdp, lambda s: {mdp.action_of(c): public(look_up(c)) for c in mdp.choices_of(s)})
