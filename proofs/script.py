"""What a proof script is written with. Every step goes through the kernel."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ..models.errors import InputError, excerpt
from ..models.run import Run
from ..models.symbolic.functions import Body, all_of, flat, function_of
from ..models.symbolic.substitution import at
from ..models.symbolic.terms import NATURAL, TRUTH, Term, fresh, term
from ..solvers.symbolic.decide import counterexample, premises_of, why_not
from ..solvers.symbolic.instances import Values, satisfying, spelled_out
from ..solvers.symbolic.limits import tends_to
from ..solvers.symbolic.prover import Context, Memory
from ..solvers.symbolic.steps import applied, instance
from ..verify.symbolic.claims import Claim, Instance, Proved, Refuted, Scope, failure
from ..verify.symbolic.logic import (
    Theorem,
    assume,
    citation,
    deduce,
    discharge,
    generalise,
    genuine,
    substitute,
)
from ..verify.verdict import Rejected

Tactic = Callable[[Context, Term], Theorem]


class StepFailed(Exception):
    """`refuted` is a counterexample to the step. Only one to a conclusion makes a theorem false."""

    def __init__(
        self, reason: str, refuted: Refuted | None = None, is_conclusion: bool = False
    ) -> None:
        super().__init__(reason)
        self.refuted, self.is_conclusion = refuted, is_conclusion


@dataclass(frozen=True, eq=False)
class Script:
    name: str
    words: str
    steps: Callable[["Proof"], object]
    scope: Scope | None
    """The widest that its author claims, which the kernel may narrow. None if it is only cited."""
    cites: tuple[str, ...]


def theorem(
    steps: Any = None, *, name: str = "", scope: str = "general", cites: str | Sequence[str] = ()
) -> Any:
    """Mark a function that takes a `Proof`. Its docstring says the theorem in words."""
    if scope not in set(Scope):
        raise InputError(f"the scope {excerpt(scope)} is not one of {', '.join(Scope)}")
    sources = (cites,) if isinstance(cites, str) else tuple(cites)
    mark = partial(_script, name=name, scope=Scope(scope), cites=sources)
    return mark if steps is None else mark(steps)


def cited_only(source: str) -> Callable[[Callable[[], object]], Script]:
    """Mark a function whose docstring states a result that is not proved here."""
    return partial(_script, name="", scope=None, cites=(source,))


def _script(steps: Any, name: str, scope: Scope | None, cites: tuple[str, ...]) -> Script:
    if not inspect.isfunction(steps):
        raise InputError('write @theorem above a function, or @theorem(name="...")')
    words = " ".join((steps.__doc__ or "").split())
    script = Script(name or steps.__name__.replace("_", "-"), words, steps, scope, cites)
    scripts_in(steps.__globals__).append(script)
    return script


def scripts_in(module: dict[str, Any]) -> list[Script]:
    """Those that it defines, even one whose name a later one has taken."""
    return module.setdefault("__theorems__", [])


def induction(variable: Term | None = None) -> Tactic:
    """On a natural symbol, or by default on the variable of a for_all statement."""

    def tactic(context: Context, goal: Term) -> Theorem:
        if variable is None:
            if goal.op != "forall":
                raise InputError("name the variable of the induction, as in induction(n)")
            return context.by_induction(at(goal.args[0], n := fresh(goal.args[0].sort.args[0])), n)
        if not isinstance(variable, Term) or variable.sort is not NATURAL:
            raise InputError("induction is over a symbol from naturals()")
        for fact in list(context.facts.values()):
            with suppress(Rejected):  # What was assumed of the variable holds for it alone.
                if variable in fact.conclusion.free:
                    context = context.without(fact).given(generalise(variable, fact))
        return context.by_induction(goal, variable)(variable)

    return tactic


def rewriting(body: Body) -> Tactic:
    """For a `tends` statement: the same function, written so that its limit is plain."""

    def tactic(context: Context, goal: Term) -> Theorem:
        if goal.op != "tends":
            raise InputError("rewriting proves a statement made with tends()")
        return tends_to(goal, context, function_of(body, goal.args[0].sort.args[0]))

    return tactic


@dataclass
class Session:
    """Each script runs once, however many others use it."""

    run: Run = field(default_factory=Run)
    proofs: dict[Script, "Proof | None"] = field(default_factory=dict)

    def proof(self, script: Script) -> "Proof":
        if script not in self.proofs:
            self.proofs[script] = None
            try:
                script.steps(proof := Proof(self, script.cites))
                if proof.attempts > len(proof.results):
                    raise StepFailed("a conclusion failed, and the script went on")
                if not proof.results:
                    raise StepFailed("the script shows nothing: end it with show() or refute()")
                self.proofs[script] = proof
            except BaseException:
                del self.proofs[script]
                raise
        if (done := self.proofs[script]) is None:
            raise StepFailed(f"{script.name} is used in its own proof")
        return done


def _statement(value: Any) -> Term:
    if not (parts := flat(value)) or any(part.sort is not TRUTH for part in parts):
        raise InputError(f"{excerpt(value)} is not a statement, such as a == b or a <= b")
    return all_of(parts)


class Proof:
    """A blackboard. A *reason* is a theorem from an earlier step, or a statement to prove first."""

    def __init__(self, session: Session, cites: Sequence[str] = ()) -> None:
        self.results: list[Proved | Refuted] = []
        self.attempts = 0
        """At a conclusion. There are more than results only if a script has hidden a failure."""
        self.names: dict[Term, str] = {}
        self._session, self._run = session, session.run
        self._sources = [assume(citation(name)) for name in cites]
        self._context = Context(memory=Memory(self._run))
        self._hypotheses: tuple[Term, ...] = ()
        self._values: Values = {}
        self._example: Instance | None = None
        self._last: Theorem | None = None

    def assume(self, *statements: Any, example: Mapping[Any, Any] | None = None) -> Any:
        """Add hypotheses, and return them as theorems. `example` has values that satisfy them."""
        added = [_statement(part) for part in flat(statements)]
        self._hypotheses += tuple(added)
        self._values, self._example = self._values | spelled_out(example or {}), None
        self._context = self._context.given(*(facts := [assume(part) for part in added]))
        return facts[0] if len(facts) == 1 else facts

    @contextmanager
    def suppose(self, *statements: Any, example: Mapping[Any, Any] | None = None) -> Iterator[Any]:
        """Hypotheses for one block. If it shows nothing, its last step is kept as an
        implication."""
        outer = self._context, self._hypotheses, self._values, self._example
        self._last, shown = None, len(self.results)
        yield self.assume(*statements, example=example)
        added = self._hypotheses[len(outer[1]) :]
        self._context, self._hypotheses, self._values, self._example = outer
        if self._last is not None:
            self._last = _discharged(self._last, added)
            self._context = self._context.given(*[self._last] * (len(self.results) == shown))

    def for_every(self, *symbols: Term) -> Theorem:
        """The last step holds for all values of these symbols, if no hypothesis mentions them."""
        if (found := self._last) is None:
            raise InputError("for_every must follow a step, or a suppose block that has one")
        special = found
        for symbol in reversed(symbols):
            found = generalise(symbol, found)
        self._context = self._context.without(special).given(found)
        self._last = found
        return found

    def let(self, name: str, value: Any) -> Any:
        """The value itself. It is printed by this name."""
        for index, entry in np.ndenumerate(np.array(value, object)):
            self.names.setdefault(term(entry), name + "".join(str(i + 1) for i in index))
        return value

    def have(self, statement: Any, *reasons: Any, by: Tactic | None = None) -> Theorem:
        """A step, which later ones may use without naming it."""
        self._last = found = self._step(_statement(statement), reasons, by)
        self._context = self._context.given(found)
        return found

    def keep(self, *facts: Theorem) -> None:
        """Let later steps use these theorems without naming them."""
        self._context = self._context.given(*map(genuine, facts))

    def show(self, statement: Any, *reasons: Any, by: Tactic | None = None) -> Theorem:
        """A conclusion of the theorem, under the hypotheses so far."""
        claim = Claim(self._hypotheses, _statement(statement))
        self.attempts += 1
        example = self._example = self._example or self._satisfied(self._hypotheses)
        context = self._given(reasons, by)
        with self._failing(claim.conclusion, is_conclusion=True):
            found = (by or Context.prove)(context, claim.conclusion)
            conditions = context.defined(claim.conclusion)
        for premises in premises_of(claim.conclusion):
            self._satisfied((*self._hypotheses, *premises))
        with self._failing(claim.conclusion, is_conclusion=True):
            found = deduce(claim.conclusion, found, *self._sources)
            self.results.append(Proved(claim, found, example, conditions))
        self._last = found
        return found

    def refute(
        self, statement: Any, *reasons: Theorem, at: Mapping[Any, Any] | None = None
    ) -> None:
        """Show that the statement fails where the hypotheses hold. `at` gives a counterexample."""
        claim = Claim(self._hypotheses, _statement(statement))
        self.attempts += 1
        found = satisfying(failure(claim), spelled_out(at or {}), self._run, reasons)
        if found is None:
            raise StepFailed(
                "that is not shown to be a counterexample" if at else "no counterexample was found"
            )
        self.results.append(Refuted(claim, found))

    def use(
        self, script: Script, values: Mapping[Any, Any] | None = None, *reasons: Any, part: int = 0
    ) -> Theorem:
        """A conclusion of another theorem, at these values. Its hypotheses are proved here."""
        if not isinstance(script, Script) or script.scope is None:
            raise InputError("use() takes a function that is marked with @theorem")
        try:
            results = self._session.proof(script).results
        except StepFailed as fault:
            raise StepFailed(f"{script.name} is not proved: {fault}") from None
        if part not in range(len(results)) or not isinstance(results[part], Proved):
            raise InputError(f"{script.name} has no proved part {part}")
        earlier: Any = results[part]
        rule = _discharged(earlier.theorem, earlier.claim.hypotheses)
        return self._applied(substitute(rule, spelled_out(values or {})), reasons)

    def law(self, name: str, *reasons: Any, **values: Any) -> Theorem:
        """One of the kernel's laws, with values for its symbols. Its premise is proved here."""
        return self._applied(instance(name, **values), reasons)

    def rests_on(self, name: str) -> None:
        """List a result that carries what is shown from here on over to the theorem's words."""
        self._sources.append(assume(citation(name)))

    def cite(self, name: str, statement: Any) -> Theorem:
        """Take a statement on trust. It is listed in full, and the scope becomes "core step"."""
        statement = _statement(statement)
        if refuted := counterexample(Claim(self._hypotheses, statement), self._run, self._values):
            raise StepFailed("the cited statement is false", refuted)
        found = deduce(statement, assume(citation(name, statement)))
        self._context = self._context.given(found)
        return found

    def _applied(self, rule: Theorem, reasons: Sequence[Any]) -> Theorem:
        return applied(rule, lambda premise: self._step(premise, reasons, None))

    def _satisfied(self, hypotheses: Sequence[Term]) -> Instance:
        if (found := satisfying(all_of(hypotheses), self._values, self._run)) is None:
            raise StepFailed(
                "no values were found that satisfy the hypotheses, so it may hold vacuously: "
                "give some in assume(..., example={symbol: value})"
            )
        return found

    def _step(self, goal: Term, reasons: Sequence[Any], by: Tactic | None) -> Theorem:
        context = self._given(reasons, by)
        with self._failing(goal):
            return (by or Context.prove)(context, goal)

    def _given(self, reasons: Sequence[Any], by: Tactic | None) -> Context:
        context = self._context
        if by is induction or not (by is None or inspect.isfunction(by)):
            raise InputError("by= takes induction(n) or rewriting(g); a reason comes before it")
        for reason in _each(reasons):
            if inspect.isfunction(reason):
                raise InputError("a method needs its name, as in by=induction(n)")
            if not isinstance(reason, Theorem):
                with self._failing(wanted := _statement(reason)):
                    reason = context.prove(wanted)
            context = context.given(reason)
        return context

    @contextmanager
    def _failing(self, goal: Term, is_conclusion: bool = False) -> Iterator[None]:
        self._context.memory.splits = 0
        try:
            yield
        except Rejected as fault:
            refuted = counterexample(Claim(self._hypotheses, goal), self._run, self._values)
            reason = why_not(fault, self._hypotheses, self._run)
            raise StepFailed(reason, refuted, is_conclusion) from None


def _each(reasons: Any) -> Iterator[Any]:
    for reason in reasons:
        yield from [reason] if isinstance(reason, str) or not np.iterable(reason) else _each(reason)


def _discharged(found: Theorem, hypotheses: Sequence[Term]) -> Theorem:
    """The theorem as "if all the hypotheses, then its conclusion"."""
    together = assume(all_of(hypotheses))
    for hypothesis in hypotheses:
        found = deduce(found.conclusion, discharge(hypothesis, found), together)
    return discharge(together.conclusion, found)
