"""How far a piece's matrices in floats can be from the true ones: δ times a magnitude."""

from ...models.lipschitz.piece import Gate, Piece, edges
from ...models.network.graph import Affine
from ...models.numbers import Array
from ..network.rule import FLOOR


def delta_of(piece: Piece) -> float:
    """4u times the most roundings that a term of an entry of the piece's matrices can meet."""
    depth = [0]
    for node in piece.nodes[1:]:
        terms = edges(node)
        before = max([0, *(depth[source] for source, _ in terms)])
        fresh = isinstance(node, Gate) and not node.fixed.any()
        depth.append(0 if fresh else before + 4 + sum(op.fan_in + 1 for _, op in terms))
    widest = max(node.size for node in piece.nodes)
    return (max(depth) + widest + len(piece.nodes) + 16) * 2.0**-51


def magnitudes_of(piece: Piece, scales: dict[int, Array]) -> list[Array]:
    """Bounds on the nodes, summed from absolute values, when each variable is within its scale.

    A gate that has no scale takes its steepest slope.
    """
    floor = FLOOR * (1 + sum(scale.sum() for scale in scales.values()))
    values = [scales[0] + floor]
    for index, node in enumerate(piece.nodes):
        if isinstance(node, Affine):
            values.append(node.absolute.evaluate(values) + floor)
        elif isinstance(node, Gate):
            values.append(node.steepest * values[node.source] + floor)
            if index in scales:
                values[-1][node.free] = scales[index] + floor
    return values
