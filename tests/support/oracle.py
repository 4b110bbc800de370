"""Right answers in plain fractions, sharing no code with the package."""

from fractions import Fraction

import numpy as np

exact = np.vectorize(lambda value: Fraction(value), otypes=[object])


def _exact_layers(layers):
    return [(exact(np.array(w, float)), exact(np.array(b, float))) for w, b in layers]


def evaluate(layers, point):
    value = exact(np.array(point, object))
    for k, (weights, bias) in enumerate(_exact_layers(layers)):
        value = weights @ (np.maximum(value, 0) if k else value) + bias
    return value


def interval_bounds(layers, box):
    lower, upper = exact(np.array(box, object)).T
    for k, (weights, bias) in enumerate(_exact_layers(layers)):
        if k:
            lower, upper = np.maximum(lower, 0), np.maximum(upper, 0)
        plus, minus = np.maximum(weights, 0), np.minimum(weights, 0)
        lower, upper = plus @ lower + minus @ upper + bias, plus @ upper + minus @ lower + bias
    return lower, upper


def zonotope(layers, box):
    """Centre and generators. An unstable ReLU becomes its chord's slope and a new generator."""
    lower, upper = exact(np.array(box, object)).T
    centre, generators = (lower + upper) / 2, np.diag((upper - lower) / 2)
    for k, (weights, bias) in enumerate(_exact_layers(layers)):
        for i in range(len(centre) if k else 0):
            radius = np.abs(generators[i]).sum()
            low, high = centre[i] - radius, centre[i] + radius
            slope = int(high > 0) if low * high >= 0 else high / (high - low)
            centre[i] *= slope
            generators[i] *= slope
            if low * high < 0:
                centre[i] -= slope * low / 2
                fresh = np.zeros((len(centre), 1), object)
                fresh[i] = -slope * low / 2
                generators = np.hstack([generators, fresh])
        centre, generators = weights @ centre + bias, weights @ generators
    return centre, generators


def zonotope_bounds(layers, box):
    centre, generators = zonotope(layers, box)
    radius = np.abs(generators).sum(axis=1)
    return centre - radius, centre + radius


def feasible(rows):
    """Fourier-Motzkin elimination. A row (a, strict) says a·(x, 1) ≤ 0, or < 0."""
    rows = {(tuple(map(Fraction, a)), strict) for a, strict in rows}
    for _ in range(len(next(iter(rows))[0]) - 1):
        above, below = ([(a, s) for a, s in rows if sign * a[0] > 0] for sign in (1, -1))
        rows = {(a[1:], strict) for a, strict in rows if a[0] == 0} | {
            (tuple(p / a[0] - q / b[0] for p, q in zip(a[1:], b[1:], strict=True)), s or t)
            for a, s in above
            for b, t in below
        }
    return all(a[0] < 0 if strict else a[0] <= 0 for a, strict in rows)


def pieces(layers, box):
    """For each activation pattern that occurs: its rows, and the output as a matrix on (x, 1)."""
    units = exact(np.eye(len(box) + 1))
    faces = [(low * units[-1] - units[i], False) for i, (low, _) in enumerate(box)]
    faces += [(units[i] - high * units[-1], False) for i, (_, high) in enumerate(box)]
    found = [(faces, units[:-1])]
    for k, (weights, bias) in enumerate(_exact_layers(layers)):
        for i in range(weights.shape[1] if k else 0):
            off = (np.arange(weights.shape[1]) != i)[:, None].astype(int).astype(object)
            found = [
                (narrowed, kept)
                for rows, form in found
                for sign, kept in ((-1, form), (1, form * off))
                if feasible(narrowed := [*rows, (sign * form[i], False)])
            ]
        found = [(rows, weights @ form + np.outer(bias, units[-1])) for rows, form in found]
    return found


def can_meet(regions, conditions):
    """A condition (a, strict) says a·(y, x, 1) ≤ 0, or < 0."""
    for rows, form in regions:
        stacked = np.vstack([form, exact(np.eye(form.shape[1]))])
        if feasible(rows + [(np.array(a, object) @ stacked, strict) for a, strict in conditions]):
            return True
    return False
