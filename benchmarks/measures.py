"""Kernel measures, beside blocked NumPy."""

from functools import partial

import numpy as np

import radonflow as rf
from benchmarks import blocked
from benchmarks.harness import Case, cases, draws, on_one_blas_thread, weights_for


@cases("mmd", [(50, 2), (257, 10, True), (4096, 32)])
def mmd(n, d, weighted=False):
    x, y, b = draws(n, d), draws(n, d, 1), np.sqrt(d)
    u, v = (weights_for(n, True, seed) if weighted else None for seed in (0, 1))
    return Case(
        partial(rf.mmd, x, y, rf.GaussianKernel(b), x_weights=u, y_weights=v),
        {"NumPy": on_one_blas_thread(partial(blocked.mmd, x, y, b, u, v))},
        native=("mmd", x, y, u, v, b),
        agree=1e-7,
    )
