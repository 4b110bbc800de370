"""Write the tour's small inputs: a 2-2-1 network, a recurrent matrix, and some drawn digits."""

from pathlib import Path

import numpy as np

GLYPHS = """
..####.. ...##... ..###... ..####.. ...##... ..#####. ...##... ..#####. ..####.. ..####..
.##..##. ..###... .##.##.. .....##. ..##.... ..#..... ..##.... .....##. .##..##. .##..##.
.##..##. ...##... ....##.. ....##.. ..#..##. ..#..... ..#..... .....#.. .##..##. .##..##.
.##..##. ...##... ....##.. ...##... .##..##. ..####.. ..####.. ..#####. ..####.. ..#####.
.##..##. ...##... ...##... ....##.. .######. .....##. .###.##. ...##... ..####.. .....##.
.##..##. ...##... ..##.... .....##. ....##.. .....##. .##...#. ...#.... .##..##. .....##.
.##..##. ...##... ..##.... .....##. ....##.. ....##.. ..#..##. ..##.... .##..##. ....##..
..####.. ...###.. ..#####. ..####.. ...##... ..###... ...###.. ..#..... ..####.. ..###...
"""


def digits() -> list[str]:
    """Each in four ways, as if by a softer pen that smears up, down, left or right."""
    rows = [[list(glyph) for glyph in line.split()] for line in GLYPHS.strip().splitlines()]
    ink = (np.array(rows) == "#").swapaxes(0, 1)
    smears = [
        np.pad(ink, 1)[1:-1, r : r + 8, c : c + 8] for r, c in ((0, 1), (2, 1), (1, 0), (1, 2))
    ]
    return [
        ",".join(f"{value:g}" for value in (label, *image.ravel()))
        for smear in smears
        for label, image in enumerate(0.75 * ink + 0.25 * smear)
    ]


if __name__ == "__main__":
    folder = Path(__file__).parent
    np.savez(folder / "network.npz", w1=[[1, 1], [1, -1]], b1=[-1, 0], w2=[[1, -2]], b2=[-1])
    np.savez(folder / "recurrent.npz", w=[[0.5, 2], [0, 0.5]])
    (folder / "digits.csv").write_text("\n".join(digits()) + "\n")
