"""What the tests of checkpoints share."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

import radonflow as rf

KEPT = Path(__file__).with_name("kept")
BANANA = rf.targets.banana(2)
PLAIN = {"n_particles": 8, "method": rf.RadonSobolev(step_size=0.1)}


def assert_same(result, expected):
    np.testing.assert_equal(asdict(result), asdict(expected))


def counted(target, counts):
    return rf.Target(lambda x: counts.append(len(x)) or target(x), target.dim)
