"""Small changes to a module's functions, each of which some test should notice."""

import ast
import copy
import gc
import types
from collections import Counter
from dataclasses import dataclass

PAIRS = [
    *[(ast.Lt, ast.LtE), (ast.Gt, ast.GtE), (ast.Eq, ast.NotEq), (ast.In, ast.NotIn)],
    *[(ast.Add, ast.Sub), (ast.Mult, ast.Div), (ast.BitAnd, ast.BitOr), (ast.And, ast.Or)],
    *[("min", "max"), ("minimum", "maximum"), ("fmin", "fmax"), ("any", "all")],
]
OTHER = dict(PAIRS) | {b: a for a, b in PAIRS}


def _variants(node):
    """Operators are swapped, signs and negations dropped, and checks skipped."""

    def changed(**fields):
        vars(twin := copy.copy(node)).update(fields)
        return twin

    if isinstance(node, ast.Compare):
        for k, op in enumerate(node.ops):
            if other := OTHER.get(type(op)):
                yield changed(ops=[*node.ops[:k], other(), *node.ops[k + 1 :]])
    elif isinstance(node, ast.BinOp | ast.BoolOp | ast.AugAssign) and type(node.op) in OTHER:
        yield changed(op=OTHER[type(node.op)]())
    elif isinstance(node, ast.UnaryOp) and not isinstance(node.operand, ast.Constant):
        yield node.operand
    elif isinstance(node, ast.Attribute) and node.attr in OTHER:
        yield changed(attr=OTHER[node.attr])
    elif isinstance(node, ast.Call):
        name = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
        if isinstance(node.func, ast.Name) and name in OTHER:
            yield changed(func=ast.Name(OTHER[name], ast.Load()))
        elif name in ("abs", "nextafter") and node.args:
            yield node.args[0]
        elif name == "insist":
            yield ast.Constant(None)
    elif isinstance(node, ast.Raise):
        yield ast.Pass()


def _slots(node):
    """Each place that holds a child, except in annotations, defaults and decorators."""
    for field, value in ast.iter_fields(node):
        if field in ("annotation", "returns", "decorator_list") or isinstance(value, ast.arguments):
            continue
        holder = value if isinstance(value, list) else vars(node)
        for key in range(len(value)) if isinstance(value, list) else [field]:
            if isinstance(holder[key], ast.AST):
                yield holder, key
                yield from _slots(holder[key])


def _functions(node, prefix=""):
    for child in node.body:
        if isinstance(child, ast.ClassDef):
            yield from _functions(child, f"{prefix}{child.name}.")
        elif isinstance(child, ast.FunctionDef):
            yield prefix + child.name, child


def _codes(code):
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield constant
            yield from _codes(constant)


@dataclass
class Mutant:
    name: str
    """It has no line number, so that it outlives edits elsewhere."""
    function: str
    lines: range
    tree: ast.Module
    slot: tuple
    replacement: ast.AST

    def apply(self, module):
        """In this process only: the function gets new code, wherever it has been imported."""
        holder, key = self.slot
        holder[key] = ast.copy_location(self.replacement, holder[key])
        compiled = compile(ast.fix_missing_locations(self.tree), module.__file__, "exec")
        *_, code = (c for c in _codes(compiled) if c.co_qualname == self.function)
        (function,) = (
            f
            for f in gc.get_referrers(vars(module))
            if isinstance(f, types.FunctionType)
            and (f.__code__.co_qualname, f.__code__.co_firstlineno)
            == (self.function, code.co_firstlineno)
        )
        function.__code__ = code


def mutants_of(label, source):
    tree, seen = ast.parse(source), Counter()
    for function, definition in _functions(tree):
        for holder, key in _slots(definition):
            node = holder[key]
            for replacement in _variants(node):
                before, after = (ast.unparse(n)[:90] for n in (node, replacement))
                seen[name := f"{label} {function}: {before} => {after}"] += 1
                name += f" ({seen[name]})" * (seen[name] > 1)
                lines = range(node.lineno, node.end_lineno + 1)
                yield Mutant(name, function, lines, tree, (holder, key), replacement)
