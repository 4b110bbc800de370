"""Four ways to show that ‖Δoutput‖² ≤ square·‖Δinput‖² for a piece, whatever its slopes.

docs/lipschitz-proofs.md has the theorems and the rounding argument.
"""

from itertools import combinations_with_replacement

import numpy as np

from ...models.lipschitz.piece import Piece
from ...models.lipschitz.sector import sector
from ...models.lipschitz.symbols import lone_convolution, symbols
from ...models.network.operators import like
from ...models.numbers import Array, Rational, exact_array, float_below, zeros
from ...models.run import Run
from ..verdict import Rejected, insist
from .rounding import delta_of, magnitudes_of
from .semidefinite import TINY, Blocks, exceeds, floats, gram, is_semidefinite, norms_at_most

EXACT_VARIABLES = 24
"""Up to this size, a closed form that makes the matrix singular is decided in rationals."""
EXACT_PATTERNS = 256
MAX_PATTERN_WORK = 1 << 33
PATTERN_ENTRIES = 1 << 20


def _near_one(square: Rational) -> tuple[float, Rational]:
    """A power of two d, and square·d², which is near 1."""
    exponent = (square.denominator.bit_length() - square.numerator.bit_length()) // 2
    insist(square > 0 and abs(exponent) < 1000, "a bound is outside the range of float64")
    return 2.0**exponent, square * Rational(4) ** exponent


def _inequality(
    piece: Piece, square: Rational, multipliers: Array, exact: bool
) -> tuple[Blocks, float]:
    """S, the matrix of square·‖Δinput‖² - ‖Δoutput‖² - Σ multiplier·sector, and its error's norm.

    Each variable is divided by a power of two, so that S has a diagonal near 1.
    """
    unit, rho = _near_one(square)
    exponents = np.frexp(multipliers)[1] // 2
    weights = piece.split(np.ldexp(multipliers, -2 * exponents))
    scales = {0: np.full(piece.blocks[0], unit)} | piece.split(np.ldexp(1.0, -exponents))
    arithmetic = zeros(1) if exact else np.zeros(1)
    diagonal = np.full(piece.blocks[0], rho if exact else float_below(rho), arithmetic.dtype)
    blocks: Blocks = {(0, 0): np.diag(diagonal)}
    magnitudes, mass = magnitudes_of(piece, scales), 4.0 * piece.blocks[0]
    delta = 2.0**-100 if exact else delta_of(piece)
    for index, maps in piece.maps(exact):
        gate = piece.gates.get(index)
        own = scales[index] if gate else np.ones(1)
        z = {b: m * like(scales[b], m)[:, None] / like(own, m) for b, m in sorted(maps.items())}
        reach = (magnitudes[gate.source][gate.free] if gate else magnitudes[-1]) / own + TINY
        lengths = np.sqrt(sum((floats(m) ** 2).sum(axis=0) for m in z.values())) + delta * reach
        zz = like(np.ones(1), arithmetic)
        if gate:
            ends = (like(end[gate.free], arithmetic) for end in (gate.low, gate.high))
            zz, zx, xx = (like(weights[index], arithmetic) * part for part in sector(*ends))
            blocks[index, index] = np.diag(-xx)
            blocks |= {(b, index): m * -zx for b, m in z.items()}
            mass += 4 * np.linalg.norm((np.abs(floats(zx)) + TINY) * reach) + 4 * len(gate.free)
        mass += 4 * ((np.abs(floats(zz)) + TINY) * reach * (lengths + TINY)).sum()
        if len(used := np.flatnonzero(np.broadcast_to(zz, reach.shape))):
            for i, j in combinations_with_replacement(z, 2):
                product = gram((z[i] * zz).T[used], z[j].T[used])
                blocks[i, j] = blocks.get((i, j), 0) - product
    return blocks, delta * mass


def _is_closed_form(piece: Piece, variables: int, square: Rational) -> bool:
    is_short = _near_one(square)[1].denominator.bit_length() <= 40
    return is_short and variables <= EXACT_VARIABLES and piece.is_rational


def check_sdp(piece: Piece, square: Rational, multipliers: Array, exact: bool) -> None:
    """Each sector is at least 0 on a real change. So S ⪰ 0 gives the bound."""
    insist(multipliers.shape == (piece.neurons,), "there is not one multiplier for each neuron")
    insist(
        ((multipliers >= 0) & (multipliers < np.inf)).all(),
        "a multiplier is negative or not finite",
    )
    insist(piece.fits, "a matrix inequality is too large")
    if exceeds(*_inequality(piece, square, multipliers, exact)):
        return
    fault = "a matrix inequality does not hold"
    insist(_is_closed_form(piece, sum(piece.blocks.values()), square), fault)
    blocks, _ = _inequality(piece, square, multipliers, exact=True)
    sizes = piece.blocks.items()
    whole = np.block([[blocks.get((i, j), zeros(m, n)) for j, n in sizes] for i, m in sizes])
    insist(is_semidefinite(whole), fault)


def pattern_batches(piece: Piece) -> list[Array] | None:
    """The corners of the box of slopes, as numbers, or None if they are too many to visit."""
    entries = piece.blocks[0] * max(node.size for node in piece.nodes)
    work = piece.blocks[0] * piece.weights + 64 * entries + 1024
    if work << piece.neurons > MAX_PATTERN_WORK or not piece.fits:
        return None
    count, step = 1 << piece.neurons, max(PATTERN_ENTRIES // entries, 1)
    return [np.arange(first, min(first + step, count)) for first in range(0, count, step)]


def check_patterns(piece: Piece, square: Rational, run: Run) -> None:
    """The piece's matrix is affine in each slope, so its norm is greatest at a corner."""
    if (batches := pattern_batches(piece)) is None:
        raise Rejected("there are too many patterns")
    (unit, rho), inputs, exact_left = _near_one(square), piece.blocks[0], EXACT_PATTERNS
    # No gate is a fresh variable here, so roundings add up along the whole piece.
    reach = magnitudes_of(piece, {0: np.full(inputs, unit)})[-1]
    error = len(piece.nodes) * delta_of(piece) * float(np.linalg.norm(reach + TINY))
    while batches:
        run.check_time()
        patterns = batches.pop()
        if norms_at_most(
            piece.at_corners(patterns, unit * np.eye(inputs)), error, float_below(rho)
        ):
            continue
        if len(patterns) > 1:
            batches += np.array_split(patterns, 2)
            continue
        fault, exact_left = "a pattern's norm is above the bound", exact_left - 1
        insist(exact_left >= 0 and _is_closed_form(piece, inputs, square), fault)
        identity = exact_array(np.eye(inputs))
        (matrix,) = piece.at_corners(patterns, identity)
        insist(is_semidefinite(square * identity - matrix @ matrix.T), fault)


def check_spectrum(piece: Piece, square: Rational, run: Run) -> None:
    if (convolution := lone_convolution(piece)) is None:
        raise Rejected("a spectrum is claimed for something that is not a convolution")
    unit, rho = _near_one(square)
    taps, axes = convolution.kernel.shape[-1], len(convolution.windows.taps)
    sums = (np.abs(convolution.kernel) * unit + TINY).sum(axis=-1)
    error = (taps + 8 * axes + 8) * 2.0**-50 * float(np.linalg.norm(sums))
    for batch in symbols(convolution, unit):
        run.check_time()
        insist(
            norms_at_most(batch, error, float_below(rho)), "a convolution's norm is above the bound"
        )
