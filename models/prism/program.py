"""A PRISM program, with its names resolved and its types checked."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lark import Token

from ..errors import InputError, bare_excerpt, case_hint, excerpt
from ..mdp.model import REWARD
from ..numbers import Integer
from .scope import LEAST_INT, MOST_INT, Scope, Variable
from .syntax import COMMENT, Part, fault, parse
from .terms import BOOL, DOUBLE, INT, Term, constant

_CHAINS, _DECISIONS = ("dtmc", "probabilistic"), ("mdp", "nondeterministic")
_OTHER_TYPES = "ctmc|stochastic|ctmdp|ma|pta|pomdp|popta|smg|csg|tsg|lts|idtmc|imdp|ipomdp"
_ONLY = "only dtmc and mdp"
_OTHER_TYPE = f"the model type {{}} is not supported, {_ONLY}"
_OTHER_PARTS = {
    rf"^[ \t]*({_OTHER_TYPES})\b(?=[ \t\r]*($|[A-Za-z]))": _OTHER_TYPE,
    r"^[ \t]*(system)\b": "{} ... endsystem is not supported",
    r":\s*(clock)\s*;": f"a {{}} makes the model a pta, which is not supported, {_ONLY}",
    r"^[ \t]*(observables?)\b": f"{{}} makes the model a pomdp, which is not supported, {_ONLY}",
}
_CERTAIN = constant(1, INT)


class Assignment(NamedTuple):
    variable: Variable
    value: Term
    token: Token


class Branch(NamedTuple):
    probability: Term
    assignments: list[Assignment]


class Command(NamedTuple):
    module: int
    action: str
    """Empty if it has none."""
    guard: Term
    branches: list[Branch]
    token: Any


class Item(NamedTuple):
    """A reward: for a state if the action is None, and otherwise for a transition."""

    action: str | None
    guard: Term
    value: Term


@dataclass(eq=False)
class Program:
    scope: Scope
    is_chain: bool = False
    commands: list[Command] = field(default_factory=list)
    initial_values: dict[Variable, int] = field(default_factory=dict)
    initial: Term | None = None
    """The condition of an init block."""
    labels: dict[str, Term] = field(default_factory=dict)
    rewards: dict[str, list[Item]] = field(default_factory=dict)


class _Module(NamedTuple):
    name: Token
    parts: list[Part]
    renaming: Mapping[str, str]


def read_program(text: str, constants: Mapping[str, Any]) -> Program:
    parts: dict[str, list[Any]] = {}
    for part in (tree := _parsed(text)).children:
        parts.setdefault(part.data, []).append(part)
    program = Program(scope := Scope(dict(constants)), _is_chain(parts.get("kind", [])))
    for part in parts.get("constant", []):
        scope.declare(part.children[1], part)
    for part in parts.get("formula", []):
        scope.declare(part.children[0], part)
    scope.fix_constants()
    formulas = {part.children[0] for part in parts.get("formula", [])}
    listed = [part for part in tree.children if part.data in ("module", "copy")]
    if not (modules := _modules(listed, formulas)):
        raise InputError("has no module")
    blocks, owners = parts.get("init", []), {}
    for number, module in [
        (None, _Module(Token("", ""), parts.get("variable", []), {})),
        *enumerate(modules),
    ]:
        for part in (part for part in module.parts if part.data == "variable"):
            owners[_declare(program, part, module, bool(blocks))] = number
    for number, module in enumerate(modules):
        commands = (part for part in module.parts if part.data == "command")
        program.commands += [_command(scope, c, number, module, owners) for c in commands]
    for block in blocks:
        if program.initial is not None:
            raise fault(block.children[0].token, "there are two init blocks")
        program.initial = scope.term(block.children[0], BOOL)
    for name, condition in (part.children for part in parts.get("label", [])):
        if name[1:-1] in program.labels or name[1:-1] in ("init", "deadlock"):
            raise fault(name, f"the label {excerpt(name[1:-1])} is already taken")
        program.labels[name[1:-1]] = scope.term(condition, BOOL)
    actions = {command.action for command in program.commands}
    for number, (name, *items) in enumerate((p.children for p in parts.get("rewards", [])), 1):
        key = name[1:-1] if name else REWARD if number == 1 else str(number)
        if key in program.rewards:
            raise InputError(f"two reward structures are named {excerpt(key)}")
        program.rewards[key] = [_item(scope, actions, *item.children) for item in items]
    return program


def _parsed(text: str) -> Any:
    """What belongs to another kind of model is named, as that says more than a syntax error."""
    try:
        return parse("program", text)
    except InputError:
        bare = re.sub(COMMENT, "", text)
        for pattern, message in _OTHER_PARTS.items():
            if match := re.search(pattern, bare, re.M):
                line = bare.count("\n", 0, match.start(1)) + 1
                raise InputError(f"line {line}: {message.format(match[1])}") from None
        raise


def _is_chain(kinds: list[Part]) -> bool:
    for count, (word,) in enumerate(kind.children for kind in kinds):
        if re.fullmatch(_OTHER_TYPES, word):
            raise fault(word, _OTHER_TYPE.format(word))
        if count or word not in (*_CHAINS, *_DECISIONS):
            hint = case_hint(word, (*_CHAINS, *_DECISIONS))
            raise fault(word, f"{excerpt(word)} is not understood here{hint}")
    return any(kind.children[0] in _CHAINS for kind in kinds)


def _modules(trees: list[Any], formulas: set[str]) -> list[_Module]:
    written = {
        t.children[0]: _Module(t.children[0], t.children[1:], {})
        for t in trees
        if t.data == "module"
    }
    modules: dict[str, _Module] = {}
    for tree in trees:
        name, *rest = tree.children
        if name in modules:
            raise fault(name, f"two modules are named {excerpt(name)}")
        if tree.data == "module":
            modules[name] = written[name]
            continue
        if (base := modules.get(rest[0]) or written.get(rest[0])) is None:
            hint = case_hint(rest[0], written)
            raise fault(rest[0], f"there is no module {excerpt(rest[0])}{hint}")
        renaming: dict[str, str] = {}
        for old, new in (pair.children for pair in rest[1:]):
            if renaming.setdefault(str(old), new) is not new:
                raise fault(old, f"{excerpt(old)} is renamed twice")
            for word in (word for word in (old, new) if word in formulas):
                raise fault(word, f"{excerpt(word)} is a formula, so it cannot be in a renaming")
        earlier = {old: renaming.get(new, new) for old, new in base.renaming.items()}
        modules[name] = _Module(name, base.parts, renaming | earlier)
    return list(modules.values())


def _declare(program: Program, tree: Any, module: _Module, has_block: bool) -> Variable:
    (written, domain, initial), scope, renaming = tree.children, program.scope, module.renaming
    if renaming and written not in renaming:
        raise fault(
            module.name,
            f"the variable {excerpt(written)} must be renamed{case_hint(written, renaming)}",
        )
    name = renaming.get(written, written)
    kind = INT if domain.data == "range" else domain.children[0]
    if domain.data == "range":
        low, high = (scope.value(end, INT, renaming=renaming) for end in domain.children)
    else:
        low, high = (0, 1) if kind == BOOL else (LEAST_INT, MOST_INT)
    if kind == DOUBLE or not LEAST_INT <= low <= high <= MOST_INT:
        raise fault(
            written, f"{name} must be a bool, or have a range of 32-bit integers that is not empty"
        )
    scope.declare(name, variable := scope.layout.add(str(name), str(kind), low, high))
    value = low if domain.data == "range" else 0
    if initial is not None:
        if has_block:
            raise fault(written, f"{name} has an initial value, though there is an init block")
        if not low <= (value := int(scope.value(initial, kind, renaming=renaming))) <= high:
            shown = bare_excerpt(Integer(value))
            raise fault(written, f"{name} starts at {shown}, outside its range [{low}..{high}]")
    program.initial_values[variable] = value
    return variable


def _command(
    scope: Scope, tree: Any, number: int, module: _Module, owners: Mapping[Variable, int | None]
) -> Command:
    (bracket, label, _), guard, *listed = tree.children[0].children, *tree.children[1:]
    renaming = module.renaming

    def assignments(update: Any) -> list[Assignment]:
        found: dict[Variable, Assignment] = {}
        for written, value in (assignment.children for assignment in update.children):
            name = renaming.get(written, written)
            if (variable := scope.variable(name)) is None:
                raise fault(written, f"{excerpt(name)} is not a variable{scope.case_hint(name)}")
            if owners[variable] is None and label:
                raise fault(written, f"a command with an action cannot change the global {name}")
            if owners[variable] not in (None, number):
                raise fault(
                    written, f"the module {module.name} cannot change {name}, another's variable"
                )
            if variable in found:
                raise fault(written, f"{name} is updated twice")
            term = scope.term(value, variable.term.kind, renaming=renaming)
            found[variable] = Assignment(variable, term, written)
        return [each for each in found.values() if each.value is not each.variable.term]

    branches = [
        Branch(
            _CERTAIN
            if branch.data == "certain"
            else scope.term(branch.children[0], INT, DOUBLE, renaming=renaming),
            assignments(branch.children[-1]),
        )
        for branch in listed
    ]
    action = str(renaming.get(label, label)) if label else ""
    return Command(number, action, scope.term(guard, BOOL, renaming=renaming), branches, bracket)


def _item(scope: Scope, actions: set[str], action: Any, guard: Any, value: Any) -> Item:
    label = None if action is None else action.children[1] or ""
    if label and label not in actions:
        raise fault(label, f"no command has the action {excerpt(label)}{case_hint(label, actions)}")
    return Item(label, scope.term(guard, BOOL), scope.term(value, INT, DOUBLE))
