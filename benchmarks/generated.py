"""Fresh inputs for every command, at three sizes: generated.py FOLDER [SEED]

It writes the files, and jobs.json with each job's command, inputs and options.
"""

import json
import os
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from notes import chain
from onnx import helper, numpy_helper

Layers = list[tuple[Any, Any]]
Job = tuple[str, list[str], dict[str, Any]]
PENDULUM = Path(__file__).resolve().parents[1] / "examples" / "pendulum"
draw = np.random.default_rng()


def random_layers(generator: np.random.Generator, *sizes: int) -> Layers:
    return [
        (np.float32(generator.normal(0, (2 / m) ** 0.5, (n, m))), np.zeros(n, np.float32))
        for m, n in zip(sizes, sizes[1:], strict=False)
    ]


def scores(layers: Layers, seen: Any) -> Any:
    for matrix, bias in layers[:-1]:
        seen = np.maximum(seen @ matrix.T + bias, 0)
    return seen @ layers[-1][0].T + layers[-1][1]


def saved(layers: Layers, path: Path | str, image: tuple[int, ...] = ()) -> str:
    """With an image's shape, the layers that have four axes are convolutions of stride 2."""
    nodes, stored, last = [], [], "x"
    for k, layer in enumerate(layers):
        stored += map(numpy_helper.from_array, layer, (f"W{k}", f"b{k}"))
        if layer[0].ndim == 4:
            kind, options = "Conv", {"strides": [2, 2], "pads": [1] * 4}
        else:
            kind, options = "Gemm", {"transB": 1}
            if k and layers[k - 1][0].ndim == 4:
                nodes.append(helper.make_node("Flatten", [last], [last := f"flat{k}"]))
        nodes.append(helper.make_node(kind, [last, f"W{k}", f"b{k}"], [f"z{k}"], **options))
        nodes.append(helper.make_node("Relu", [f"z{k}"], [last := f"h{k}"]))
    ends = ("x", image or layers[0][0].shape[1:]), (f"z{len(layers) - 1}", [len(layers[-1][0])])
    x, y = (helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, [1, *s]) for n, s in ends)
    onnx.save(helper.make_model(helper.make_graph(nodes[:-1], "net", [x], [y], stored)), path)
    return str(path)


def written(lines: Any, suffix: str) -> str:
    Path(name := f"{len(os.listdir())}.{suffix}").write_text("\n".join(lines) + "\n", "utf-8")
    return name


def network(*sizes: int) -> tuple[Layers, str]:
    return (layers := random_layers(draw, *sizes)), saved(layers, f"{len(os.listdir())}.onnx")


def vnnlib(centre: Any, radius: float, outputs: int, unsafe: str) -> str:
    lines = [f"(declare-const X_{i} Real)" for i in range(len(centre))]
    lines += [f"(declare-const Y_{i} Real)" for i in range(outputs)]
    for i, x in enumerate(centre):
        lines += [f"(assert (>= X_{i} {x - radius:.6f}))", f"(assert (<= X_{i} {x + radius:.6f}))"]
    return written([*lines, f"(assert {unsafe})"], "vnnlib")


def control_problem(width: int) -> list[str]:
    """The limit lies half of the output's range above the largest sample."""
    (layers, path), centre = network(5, width, width, width, 5), draw.uniform(-1, 1, 5)
    seen = scores(layers, centre + draw.uniform(-0.3, 0.3, (4000, 5)))[:, 0]
    return [path, vnnlib(centre, 0.3, 5, f"(>= Y_0 {seen.max() + np.ptp(seen) / 2:.6f})")]


def image_problem(side: int) -> list[str]:
    shapes = [(8, 3, 4, 4), (16, 8, 4, 4), (64, side**2), (10, 64)]
    kernels = [np.float32(draw.normal(0, (2 / np.prod(s[1:])) ** 0.5, s)) for s in shapes]
    layers = [(kernel, np.zeros(len(kernel), np.float32)) for kernel in kernels]
    path = saved(layers, f"{len(os.listdir())}.onnx", (3, side, side))
    return [path, vnnlib(draw.uniform(0, 1, 3 * side**2), 0.001, 10, "(>= Y_0 10.0)")]


def data_set(points: int) -> Job:
    (layers, path), x = network(784, 64, 64, 10), draw.uniform(0, 1, (points, 784)).round(3)
    rows = (
        f"{y},{','.join(map(str, p))}" for y, p in zip(scores(layers, x).argmax(1), x, strict=True)
    )
    return "robustness", [path, written(rows, "csv")], {"eps": "0.001", "effort": 0.1, "jobs": 1}


def moves(states: int) -> list[tuple[int, str, int, str, int]]:
    """Each action has three successors nearby, so the last state is a long way off."""
    return [
        (state, action, successor, share, int(draw.integers(10)))
        for state in range(states)
        for action in "abc"
        for successor, share in zip(
            (state + draw.choice(5, 3, replace=False) - 1) % states,
            ("0.5", "0.3", "0.2"),
            strict=True,
        )
    ]


def table(states: int) -> str:
    rows = (",".join(map(str, move)) for move in moves(states))
    return written(["state,action,next,probability,reward", *rows], "csv")


def nested(states: int) -> str:
    lines, rows = ["discount = 0.9"], moves(states)
    for k in range(0, len(rows), 3):
        state, action, *_, reward = rows[k]
        to = ", ".join(f"s{row[2]} = {row[3]}" for row in rows[k : k + 3])
        lines.append(f"states.s{state}.{action} = {{ to = {{ {to} }}, reward = {reward} }}")
    return written(lines, "toml")


def walk(side: int) -> Job:
    lines = ["mdp", "module walk", f"x : [0..{side}] init 1;", f"y : [0..{side}] init 1;"]
    for name in "xy":
        up = round(draw.uniform(0.55, 0.7), 2)
        step = f"{up}:({name}'={name}+1) + {1 - up:.2f}:({name}'={name}-1)"
        lines.append(f"[] x>0 & y>0 & {name}<{side} -> {step};")
    query = f"Pmax=? [F x={side} & y={side}]"
    return "solve", [written([*lines, "endmodule"], "prism")], {"query": query, "precision": "1e-6"}


def graded(states: int) -> Job:
    rows = (f"{state},{draw.choice(list('abc'))},1" for state in range(states))
    policy = written(["state,action,probability", *rows], "csv")
    return "evaluate", [table(states), policy], {"discount": "0.9"}


def graded_network(states: int) -> Job:
    rows = (f"{s},{','.join(map(str, draw.normal(size=4).round(3)))}" for s in range(states))
    seen = written(["state,a,b,c,d", *rows], "csv")
    options = {"discount": "0.9", "observations": seen, "eps": "0.02"}
    return "evaluate", [table(states), network(4, 32, 32, 3)[1]], options


def recurrent(size: int) -> Job:
    np.savez(name := f"{len(os.listdir())}.npz", W=draw.normal(0, 0.4 / size**0.5, (size, size)))
    return "contraction", [name], {"activation": "tanh"}


def notes(chains: int) -> Job:
    chance = random.Random(int(draw.integers(1 << 30)))
    return "check", [written((f"So ${chain(chance)}$.\n" for _ in range(chains)), "md")], {}


def script(theorems: int) -> Job:
    lines = ["from soundly import proofs as p", 'x, y = p.reals("x y")']
    for k, (a, b) in enumerate(draw.integers(2, 99, (theorems, 2)).tolist()):
        claim = f"{a * a} * x**2 + {b * b} * y**2 >= {2 * a * b} * x * y"
        lines += [
            "@p.theorem",
            f"def t{k}(proof):",
            f'    """No {k}."""',
            f"    proof.show({claim})",
        ]
    return "prove", [written(lines, "py")], {}


def batch(rows: int) -> Job:
    lines = [",".join([*control_problem(20), "30"]) for _ in range(rows)]
    return "certify", [written(lines, "csv")], {"jobs": 1}


def case(requirements: int) -> Job:
    lines = ['title = "A case"']
    for k in range(requirements):
        model, claim = control_problem(20)
        lines += ["[[requirement]]", f'id = "R{k}"', 'text = "It is low."', 'job = "certify"']
        lines += [f'network = "{model}"', f'property = "{claim}"']
    return "report", [written(lines, "toml")], {}


ONE_CORE, NEARLY = {"jobs": 1}, {"discount": "0.9", "precision": "1e-9"}
WIDTH, LOOP = "neurons a layer", [str(PENDULUM / "balance.toml")]
JOBS: dict[str, tuple[str, tuple[int, ...], Callable[[int], Job]]] = {
    "certify": (WIDTH, (8, 32, 100), lambda n: ("certify", control_problem(n), ONE_CORE)),
    "certify, images": (
        "pixels a side",
        (8, 32, 100),
        lambda n: ("certify", image_problem(n), ONE_CORE),
    ),
    "certify, a list": ("rows", (2, 20, 200), batch),
    "bounds": (WIDTH, (8, 100, 320), lambda n: ("bounds", control_problem(n), {})),
    "robustness": ("points", (2, 100, 1000), data_set),
    "lipschitz": (WIDTH, (4, 100, 320), lambda n: ("lipschitz", [network(20, n, n, 5)[1]], {})),
    "contraction": ("states", (3, 64, 200), recurrent),
    "solve, TOML": ("states", (5, 100, 1000), lambda n: ("solve", [nested(n)], {})),
    "solve, CSV": ("states", (5, 1000, 10_000), lambda n: ("solve", [table(n)], NEARLY)),
    "solve, PRISM": ("cells a side", (3, 100, 320), walk),
    "evaluate": ("states", (5, 100, 1000), graded),
    "evaluate, a network": ("states", (5, 100, 1000), graded_network),
    "path": ("states", (5, 1000, 10_000), lambda n: ("path", [table(n), str(n // 2)], {})),
    "shield": ("states", (5, 1000, 10_000), lambda n: ("shield", [table(n), str(n // 2)], {})),
    "reach": ("steps", (2, 50, 500), lambda n: ("reach", LOOP, {"steps": n} | ONE_CORE)),
    "check": ("chains", (2, 400, 4000), notes),
    "prove": ("theorems", (1, 10, 100), script),
    "report": ("requirements", (1, 3, 30), case),
}


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    draw = np.random.default_rng(int(sys.argv[2]) if sys.argv[2:] else None)
    jobs = [
        (name, f"{size:,} {unit}", *job(size))
        for name, (unit, sizes, job) in JOBS.items()
        for size in sizes
    ]
    Path("jobs.json").write_text(json.dumps(jobs))
