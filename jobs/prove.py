"""Run proof scripts: ours by name, or a user's own."""

import difflib
import linecache
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..models.errors import InputError, excerpt, located
from ..models.files import FilePath, read_text
from ..models.run import OutOfTime, Run, deadline_after
from ..models.symbolic.functions import all_of
from ..models.symbolic.printing import written, written_values
from ..models.symbolic.terms import Term
from ..proofs import library
from ..proofs.script import Proof, Script, Session, StepFailed, scripts_in
from ..report import proofs as words
from ..report.progress import progress_bar
from ..report.proofs import TheoremReport
from ..report.summary import Summary
from ..verify.symbolic.claims import Instance, Proved, Refuted, Scope, failure
from ..verify.verdict import Rejected, Verdict
from .result import Result

MAX_SCRIPT_BYTES = 1 << 22
RECURSION = 6000
"""Terms are walked recursively, and a sum of n things may be n deep."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Proofs(Result):
    """`result["geometric"]` is one theorem's report."""

    theorems: tuple[TheoremReport, ...]
    in_full: bool
    scripts: tuple[Script, ...]

    def __getitem__(self, name: str) -> TheoremReport:
        return {report.name: report for report in self.theorems}[name]

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"theorems": [report.to_json() for report in self.theorems]}

    def __repr__(self) -> str:
        return words.text(self.theorems, self.in_full)

    def _repr_html_(self) -> str:
        shown = (report for report in self.theorems if self.in_full or report.has_failed)
        headline = Summary(self.reason, {}).html(self.verdict) * (len(self.theorems) > 1)
        return headline + "".join(report._repr_html_() for report in shown)


def prove(
    *targets: FilePath | Script,
    full: bool = False,
    timeout: float | None = None,
    progress: bool = True,
) -> Proofs:
    """Check theorems: by name, by topic, from a script's file, or from `@theorem` functions.

    With no target, all of ours, shown a line each unless `full`. A script is a program, and is run.
    """
    deadline, reports = deadline_after(timeout), []
    with progress_bar(progress) as show, redirect_stdout(sys.stderr), _deep_recursion():
        found = [_scripts(target) for target in targets] or library.topics().values()
        scripts = list(dict.fromkeys(script for group in found for script in group))
        session = Session(Run(deadline))
        for script in scripts:
            show(lambda: len(reports) / len(scripts), f"of {len(scripts)} theorems")
            reports.append(_report(script, session))
    verdicts = {report.verdict for report in reports}
    is_open = words.NOT_PROVED in verdicts or verdicts == {words.CITED}
    undecided = Verdict.UNKNOWN if is_open else Verdict.PROVED
    return Proofs(
        verdict=Verdict.VIOLATED if words.FALSE in verdicts else undecided,
        reason=words.tally(reports),
        claim="each theorem's statements, at its scope",
        assumptions=tuple(dict.fromkeys(source for report in reports for source in report.cites)),
        undecided=", ".join(r.name for r in reports if r.verdict == words.NOT_PROVED),
        inputs=targets,
        theorems=tuple(reports),
        scripts=tuple(scripts),
        in_full=full or bool(targets),
    )


@contextmanager
def _deep_recursion() -> Iterator[None]:
    sys.setrecursionlimit(max(before := sys.getrecursionlimit(), RECURSION))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)


def _scripts(target: Any) -> list[Script]:
    if isinstance(target, Script):
        return [target]
    if not isinstance(target, str | os.PathLike):
        raise InputError(f"{excerpt(target)} is not a name, a file or a function with @theorem")
    if not isinstance(target, str) or target.lower().endswith(".py") or os.sep in target:
        return _loaded(os.fspath(target))
    topics = library.topics()
    known = topics | {script.name: [script] for group in topics.values() for script in group}
    if (name := target.lower().replace("_", "-")) in known:
        return known[name]
    near = "".join(f" Did you mean {guess}?" for guess in difflib.get_close_matches(name, known, 1))
    raise InputError(
        f"{excerpt(target)} is not a theorem, a .py file or a topic ({', '.join(topics)}).{near}"
    )


def _loaded(path: str) -> list[Script]:
    with located(path):
        source = read_text(path, MAX_SCRIPT_BYTES)
    linecache.cache[path] = len(source), None, source.splitlines(keepends=True), path
    module: dict[str, Any] = {"__name__": "proof_script", "__file__": path}
    sys.path.insert(0, folder := str(Path(path).resolve().parent))  # As `python script.py` does.
    try:
        exec(compile(source, path, "exec"), module)
    except (Exception, SystemExit) as error:
        raise _bad_script(error, path) from None
    finally:
        sys.path.remove(folder)
    if not (scripts := list(scripts_in(module))):
        raise InputError(f"{path}: has no function that is marked with @theorem")
    for index, script in enumerate(scripts):
        if any(script.name == earlier.name for earlier in scripts[:index]):
            raise InputError(f"{_place(script)}: there is already a theorem named {script.name}")
    return scripts


def _place(script: Script) -> str:
    return f"{script.steps.__code__.co_filename}:{script.steps.__code__.co_firstlineno}"


def _last_step(error: BaseException, path: str) -> traceback.FrameSummary | None:
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path
    ]
    return frames[-1] if frames else None


def _bad_script(error: BaseException, path: str) -> InputError:
    if isinstance(error, SyntaxError) and error.filename == path:
        return InputError(f"{path}:{error.lineno or 1}: {error.msg}")
    frame = _last_step(error, path)
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return InputError(f"{path}{f':{frame.lineno}' if frame else ''}: {kind}{error}")


def _report(script: Script, session: Session) -> TheoremReport:
    if script.scope is None:
        return TheoremReport(
            script.name, words.CITED, script.words, _place(script), None, script.cites
        )
    try:
        return _checked(script, script.scope, session.proof(script))
    except (StepFailed, Rejected, OutOfTime, RecursionError) as fault:
        return _failed(script, fault)
    except (Exception, SystemExit) as error:
        raise _bad_script(error, script.steps.__code__.co_filename) from None


def _checked(script: Script, claimed: Scope, proof: Proof) -> TheoremReport:
    proved = [result for result in proof.results if type(result) is Proved]
    refuted = [result for result in proof.results if type(result) is Refuted]
    if len(proved) + len(refuted) < len(proof.results):
        raise StepFailed("a result did not come from the kernel")
    values = {r: _about(r.example, all_of(r.claim.hypotheses)) for r in proved}
    values |= {r: _about(r.counterexample, failure(r.claim)) for r in refuted}
    checked = [
        (r.claim.hypotheses, r.claim.conclusion, type(r) is Proved, values[r])
        for r in proof.results
    ]
    cites = list(script.cites) + [
        cited.data[1] + "".join(f", assumed as: {written(claim)}" for claim in cited.args)
        for result in proof.results
        for cited in result.citations
    ]
    scope = max([claimed, *(result.scope for result in proved)], key=list(Scope).index)
    return TheoremReport(
        script.name,
        words.REFUTED if refuted and refuted[0] is proof.results[0] else words.PROVED,
        script.words,
        _place(script),
        str(scope),
        tuple(dict.fromkeys(cites)),
        *words.statements_in_words(checked, proof.names),
    )


def _about(instance: Instance, statement: Term) -> dict[Term, Any]:
    return {name: value for name, value in instance.values.items() if name in statement.free}


def _failed(script: Script, fault: Exception) -> TheoremReport:
    frame = _last_step(fault, path := script.steps.__code__.co_filename)
    reasons = {OutOfTime: "the time ran out", RecursionError: "a term is nested too deeply"}
    reason, is_false, values = reasons.get(type(fault), str(fault)), False, None
    if isinstance(fault, StepFailed) and type(fault.refuted) is Refuted:
        is_false, values = fault.is_conclusion, written_values(fault.refuted.counterexample.values)
        reason = (
            reason if is_false else f"this step is false, which leaves the theorem open; {reason}"
        )
    return TheoremReport(
        script.name,
        words.FALSE if is_false else words.NOT_PROVED,
        script.words,
        f"{path}:{frame.lineno}" if frame else _place(script),
        step=frame.line if frame and frame.line else script.name,
        reason=reason,
        counterexample=values,
    )
