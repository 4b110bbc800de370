"""A small file for each reader, and a function that gives all that the reader makes of it."""

import io
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
import scipy.io
from builders import CONTROLLER, ROOT

import soundly
from soundly.jobs.loop.inputs import load_loop
from soundly.mdp import load_model
from soundly.models.case import read_case
from soundly.models.certificate import read_certificate
from soundly.models.dataset import read_dataset
from soundly.models.errors import located
from soundly.models.instances import read_instances
from soundly.models.loop.unrolling import unrolled
from soundly.models.mdp.policy_tables import as_schedule
from soundly.models.points import read_point
from soundly.models.policy.controller import fit
from soundly.models.prism.properties import Properties
from soundly.models.prism.syntax import read_source

VNNLIB = """; a comment
(declare-const X_0 Real)
(declare-const X_1 Real)
(declare-fun Y_0 () Real)
(assert (>= X_0 -0.5))
(assert (<= X_0 1e-1))
(assert (<= 0 X_1 (/ 1 3)))
(assert (or (and (< (+ X_0 (* 2 X_1)) 1) (not (> Y_0 (- 2)))) (=> (= Y_0 1) (distinct Y_0 X_0))))
(check-sat)
"""
VNNLIB_2 = """(vnnlib-version <2.0>)
(declare-network N
  (declare-input X float32 [1, 2])
  (declare-output Y float32 [2]))
(assert (>= X[0,0] 0.1))
(assert (<= X[0, 0] 1))
(assert (== X[0,1] -2))
(assert (or (!= Y[0] 1.5) (<= Y[0] Y[1])))
"""
MARKDOWN = r"""# Notes

With $\gamma = 0.9$, $1/(1-\gamma) = 10$, and the return is 1 + 0.9*2 = 2.8.

> $$\sum_{k=1}^{4} k^2 = 30 \ne \frac{61}{2} \\ \sqrt{2} \approx 1.41$$

So $2/3 = 0.66$ costs $5, and `$1+1=3$` is code.

```math
\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}^T \begin{pmatrix} 1 \\ 0 \end{pmatrix} = (1, 2)
```
"""
LATEX = r"""\section{Notes} % $1+1=3$
\begin{align}
\ln 12 - \log_2 8 &\approx -0.515 \label{a} \\
\binom{5}{2} \cdot 3! &= 60 \quad \text{so} \quad 20\% \in [0, 1)
\end{align}
\verb|$1=2$| \( \max\{1{,}024, |-3|\} = 2^{10} \) \[ 1+0.5+0.25+\cdots = 0.\overline3 \cdot 6 \]
"""
TEXT = """The return is 1 + 0.9*2 = 2.8, so sqrt(16) = 2^2.
Thus (1 + 2) * 3 = 10
and $\\lfloor 7/2 \\rfloor = 3$.
"""
BLOCKS = """```soundly
f(x) := x^2 - 1/2  # a comment
v := (1, 2,
  4)
softmax(v, temperature=5) ≈ (0.247, 0.302, 0.451)
sum(k -> f(k), 1, 3) = 12.5 < v[3] * 4
20% in [0, 1)
```
"""
PRISM = """mdp // a comment
const int N = 2;
const double p = 1/4;
formula low = x < N;
global g : bool init false;
module a
  x : [0..N] init 0;
  [go] low -> p : (x'=x+1) + 1-p : true;
  [] !low & !g -> (g'=true) & (x'=max(0, mod(x, 2)));
endmodule
module b = a [x=y] endmodule
label "done" = x=N => floor(pow(2, y)/2) > (g ? 0 : 1);
rewards "time"
  [go] true : 0.5;
  low : x;
endrewards
"""
PROPERTIES = """const int k = 2; // a comment
label "far" = x > 1;
"best": Pmax=? [ !"far" U<=k+1 "done" ];
P>=0.5 [ G x!=2 | g ]
R{"time"}min=? [ F "far" ]
filter(max, Rmax=? [ C<3 ], low);
"""
DRN = """// a comment
@type: MDP
@value_type: rational
@parameters

@reward_models
time fuel
@nr_states
2
@nr_choices
3
@model
state 0 [1, 0] init "far away"
\taction go [2, 0.5]
\t\t1 : 1/3
\t\t0 : 2/3
\taction __NOLABEL__ [0, 0]
\t\t1 : 1
state 1 [0, 0] done
\taction 0 [0, 0]
\t\t1 : 1
"""
EXPLICIT = {
    "m.tra": "# Transitions (MDP)\n3 3 4\n0 0 2 0.25 go\n0 0 0 0.75 go\n0 1 1 1\n2 0 2 1\n",
    "m.lab": '0="init" 1="deadlock" 2="done"\n2: 0\n0: 2\n',
    "m.srew": '# Reward structure "time"\n# State rewards\n3 1\n0 1\n',
    "m.trew": "3 3 1\n0 0 2 8\n",
    "m.sta": "(x,b)\n0:(-1,false)\n1:(4,false)\n2:(4,true)\n",
}
TOML = """discount = 0.9
start = { home = 0.5, field = 0.5 }
labels = { failure = ["ditch"] }
[states.home]
rest = { to = "home", reward = 1 }
go = { to = { field = "2/3", ditch = "1/3" }, reward = { ditch = -5 } }
[states.field]
harvest = { to = "field", reward = 2, cost = { fuel = 1 } }
back = { to = "home" }
[states.ditch]
"""
CSV = """state,action,next,probability,reward,cost.fuel,label
home,rest,home,1,1.5,,
home,go,field,0.25,0,,
home,go,ditch,0.75,-5,,
field,harvest,field,1,2,0.5,
ditch,,,,,,failure
"""
LOOP = """controller = "n.npz"
observation = ["sin(x)", "v"]
actions = ["u", "w"]
integrator = "euler"
dt = 0.05
steps = 3
[define]
k = "clip(u, -2, 2)"
[disturbance]
d = [-0.1, 0.1]
[derivative]
x = "v + d"
v = "k - x^2 / 2"
[start]
x = [-0.2, 0.2]
v = 0
[safe]
x = [-inf, 1]
where = ["abs(x + v) <= 2"]
"""
CASE = """title = "A case"
[names."n.npz"]
inputs = [{ name = "gap", unit = "m" }, "speed"]
[[requirement]]
id = "R-1"
text = "It is smooth."
job = "lipschitz"
network = "n.npz"
point = [0.5, 1]
timeout = 1.5
at_most = 30
[[requirement]]
id = 2
text = "It pays."
job = "solve"
model = "gym:FrozenLake-v1"
budget = { hole = 0.1 }
"""
LAYERS = {"w1": np.eye(2), "b1": np.ones(2), "w2": np.array([[1.0, 2], [3, 4]])}


def saved(save, *arrays, **named):
    save(stream := io.BytesIO(), *arrays, **named)
    return stream.getvalue()


NPZ = saved(np.savez, **LAYERS)
NETWORK = soundly.load_network([np.eye(2)])


@cache
def farm():
    return load_model(ROOT / "examples/mdps/home-field.toml")


def model(path):
    found = load_model(path)
    return found.digest, found.discount, sorted(found.labels)


def notes(path):
    found = soundly.check(path, progress=False)
    for problem in found.problems:
        raise soundly.InputError(f"{path}: {problem}")
    return [claim.verdict for claim in found.claims]


@cache
def program(folder):
    (path := folder / "asked.prism").write_text(PRISM)
    return load_model(path)


def queries(path):
    asked = program(path.parent)
    with located(path):
        listed = Properties(read_source(path))
        return [repr(listed.question(query, asked, {}, None, False)) for query in listed.queries]


def policy(path):
    schedule, _ = as_schedule(farm(), path)
    return [[step.probabilities(state) for state in step] for step in schedule]


def instances(path):
    listed = read_instances(path)
    with located(path):
        return [(row.path(row.network).name.lower(), row.seconds()) for row in listed]


def case(path):
    return [(r.job, list(r.options), r.limits) for r in read_case(path).requirements]


def network(path):
    return soundly.load_network(path).digest


class Sample(NamedTuple):
    name: str
    contents: str | bytes
    read: Callable
    beside: Mapping = {}
    """Other files in its folder."""

    def result(self, folder, contents=None):
        """From these contents in place of its own."""
        files = {**self.beside, self.name: self.contents if contents is None else contents}
        for name, data in files.items():
            (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return self.read(folder / self.name)


TEXTS = {
    "vnnlib": Sample("p.vnnlib", VNNLIB, lambda path: soundly.load_property(path).digest),
    "vnnlib 2": Sample("p.vnnlib", VNNLIB_2, lambda path: soundly.load_property(path).digest),
    "markdown": Sample("n.md", MARKDOWN, notes),
    "latex": Sample("n.tex", LATEX, notes),
    "text": Sample("n.txt", TEXT, notes),
    "blocks": Sample("n.md", BLOCKS, notes),
    "prism": Sample("m.prism", PRISM, model),
    "properties": Sample("m.props", PROPERTIES, queries),
    "drn": Sample("m.drn", DRN, model),
    **{
        name[2:]: Sample(name, text, lambda path: model(path.with_suffix(".tra")), EXPLICIT)
        for name, text in EXPLICIT.items()
    },
    "toml": Sample("m.toml", TOML, model),
    "loop": Sample(
        "l.toml", LOOP, lambda p: unrolled(load_loop(p, None, None), 1).digest, {"n.npz": NPZ}
    ),
    "case": Sample("c.toml", CASE, case, {"n.npz": NPZ}),
    "csv": Sample("m.csv", CSV, model),
    "policy": Sample(
        "p.csv", "state,action,probability\nhome,rest,0.25\nhome,go,0.75\nfield,return,1\n", policy
    ),
    "observations": Sample(
        "o.csv",
        "state,x,y\nhome,0.5,1\nfield,-2.25,0\n",
        lambda path: fit(farm(), soundly.load_network([np.eye(4, 2)]), path).observations.tolist(),
    ),
    "data": Sample(
        "d.csv",
        "label,x,y\n1,0.5,2\n0,-1.25,1e-1\n",
        lambda path: read_dataset(path, NETWORK).digest,
    ),
    "instances": Sample(
        "i.csv", "network,property,timeout\na.onnx,a.vnnlib,1.5\nb.onnx,b.vnnlib,60\n", instances
    ),
    "point": Sample("x.csv", "0.5,-2.25,1e-1\n", lambda path: read_point(path, 3).tolist()),
}
BINARIES = {
    "certificate": Sample(
        "c.cert", (ROOT / "tests/stored/v1-proof.cert").read_bytes(), read_certificate
    ),
    "npz": Sample("n.npz", NPZ, network),
    "npy": Sample(
        "x.npy",
        saved(np.save, np.eye(2)),
        lambda p: (network(p), read_point(p, 4), read_dataset(p, NETWORK)),
    ),
    "mat": Sample("n.mat", saved(scipy.io.savemat, LAYERS), network),
    "onnx": Sample("n.onnx", CONTROLLER.read_bytes(), network),
}
