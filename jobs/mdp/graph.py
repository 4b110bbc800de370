"""Questions about a model's graph. An edge is a transition that has a positive probability."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ...models.mdp.building import outcomes_of
from ...models.mdp.names import as_states
from ...models.mdp.question import Question
from ...models.numbers import fraction
from .inputs import load_model
from .searching import search
from .structures import Components, Path, Shield

if TYPE_CHECKING:
    import networkx


def _answer(model: Any, const: Any, start: Any, question: Question) -> Any:
    return replace(search(load_model(model, const), start, question), inputs=(model,))


def path(
    model: Any, target: Any, *, by: str = "steps", start: Any = None, const: Any = None
) -> Path:
    """A best path to `target`: by "steps", by "probability", or by the name of a cost.

    The result is false if there is none, and lists every state that can be reached.
    """
    return _answer(model, const, start, Question("path", states=as_states(target), by=by))


def shield(model: Any, failure: Any = "failure", *, start: Any = None, const: Any = None) -> Shield:
    """The states from which `failure` can be avoided for ever, and the actions that keep it so."""
    return _answer(model, const, start, Question("shield", states=as_states(failure)))


def components(model: Any) -> Components:
    """The strongly connected components."""
    return _answer(model, None, None, Question("components"))


def end_components(model: Any) -> Components:
    """The maximal end components: the largest sets in which some policy can circle for ever."""
    return _answer(model, None, None, Question("end components"))


def to_networkx(model: Any) -> "networkx.MultiDiGraph[Any]":
    """Nodes have `labels` and `start`. Edges, keyed by action, have `probability`, `reward` and
    `costs`. A terminal state has no edge.
    """
    import networkx

    mdp, graph = load_model(model), networkx.MultiDiGraph()
    for state, (name, weight) in enumerate(zip(mdp.states, mdp.start_vector, strict=True)):
        labels = {label for label, members in mdp.labels.items() if members[state]}
        graph.add_node(name, labels=labels, start=fraction(weight))
    for state, action, successor, probability, amounts in outcomes_of(mdp, fraction):
        reward = amounts.get(mdp.amount_name("reward"), 0)
        costs = {name: amounts[name] for name in mdp.costs}
        graph.add_edge(
            state, successor, action, probability=probability, reward=reward, costs=costs
        )
    return graph
