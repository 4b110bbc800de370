"""Small loops whose answers can be worked by hand."""

import numpy as np
from builders import ROOT

PENDULUM = ROOT / "examples" / "pendulum"


def gain(*row):
    return [(np.array([row], float), np.zeros(1))]


def loop(dynamics, controller=None, **keys):
    """By default the controller sees x, and its action u is -x/2."""
    table = {"controller": controller or gain(-0.5), "observation": ["x"], "actions": ["u"]}
    return table | {"derivative" if "dt" in keys else "next": dynamics} | keys
