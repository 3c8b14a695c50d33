"""The commands' jobs as scripts on other libraries.

Each imports only what it needs, except that `compare` borrows another topic's baseline, and so
spends some tens of milliseconds on importing radonflow too.
"""

import sys
from itertools import dropwhile
from pathlib import Path

import numpy as np


def read(reader, path):
    """The draws, and their weights or None."""
    if path.endswith(".npy"):
        return np.load(path), None
    with Path(path).open() as file:
        names = next(dropwhile(lambda line: line[0] == "#", file)).strip().split(",")
        if reader == "NumPy":
            values = np.loadtxt(file, delimiter=",", ndmin=2)
        else:
            import polars as pl

            schema = dict.fromkeys(names, pl.Float64)
            comments = "#" if names[0] == "lp__" else None
            values = pl.read_csv(path, schema=schema, comment_prefix=comments).to_numpy(order="c")
    if names[-1] == "weight__":
        return values[:, :-1].copy(), values[:, -1].copy()
    return np.ascontiguousarray(values[:, names[0] == "lp__" :]), None


def write(path, values):
    np.savetxt(path, values, "%.17g", ",")


def thin(reader, path, n, output):
    """goodpoints takes no weights, so the rows are first resampled."""
    from goodpoints.compress import compresspp_kt

    x, weights = read(reader, path)
    if weights is not None:
        x = x[np.searchsorted(weights.cumsum(), (np.arange(len(x)) + 0.5) / len(x))]
    rows = compresspp_kt(x, b"gaussian", np.array([2.0 * x.shape[1]]), g=4, seed=0)
    assert len(rows) == int(n)
    write(output, x[rows])


def kmeans(reader, path, n, output):
    from sklearn.cluster import KMeans

    x, weights = read(reader, path)
    write(output, KMeans(int(n), random_state=0).fit(x, sample_weight=weights).cluster_centers_)


def scipy_kmeans(reader, path, n, output):
    from scipy.cluster.vq import kmeans2

    write(output, kmeans2(read(reader, path)[0], int(n), minit="points", seed=0)[0])


def compare(reader, *paths):
    from threadpoolctl import threadpool_limits

    from benchmarks.measures import peer_compare

    x, y = (read(reader, path)[0] for path in paths)
    with threadpool_limits(1):
        print(peer_compare(x, y))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
