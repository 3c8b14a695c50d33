"""The battery: a name, and a function that makes the case."""

from functools import partial

import numpy as np
from scipy import special, stats

from benchmarks.search.families import (
    bent,
    blend,
    chain,
    funnel,
    ising,
    labellings,
    least_squares,
    mixture,
    on_grid,
    product,
    ripples,
    scattered,
    turned,
    twins,
    wells,
)

TIMES = np.arange(1, 9.0)
NOISE = np.array([1, -1, 0.5, -0.5, 0, 1, -1, 0.3])
GUMBEL = stats.gumbel_r(), lambda x: np.exp(-np.maximum(x, -300)) - 1
STUDENT = stats.t(4), lambda x: -5 * x / (4 + x * x)
LOGISTIC = stats.logistic(0, 0.5), lambda x: -2 * np.tanh(x)


def decay(upper, noise=0.1):
    """The rate of y = 5 exp(−kt). The likelihood is flat for large k."""

    def model(k):
        fitted = 5 * np.exp(-k * TIMES)
        return fitted, [-TIMES * fitted]

    fn = least_squares(model, 5 * np.exp(-0.4 * TIMES) + noise * NOISE, noise)
    return on_grid(fn, [np.geomspace(1e-3, upper, 100_000)], (0, upper))


def decay_and_size(upper):
    def model(size, k):
        shape = np.exp(-k * TIMES)
        return size * shape, [shape, -size * TIMES * shape]

    fn = least_squares(model, 5 * np.exp(-0.4 * TIMES) + 0.05 * NOISE, 0.05)
    return on_grid(fn, [np.linspace(4, 6, 400), np.linspace(0.3, 0.5, 400)], (0, upper))


def frequency(count, noise, upper, with_phase=False):
    """Of a sinusoid that is seen at uneven times."""
    rng = np.random.default_rng(count)
    times = rng.uniform(0, 20, count)

    def model(omega, phase=0.7):
        angle = omega * times + phase
        return np.sin(angle), [times * np.cos(angle), np.cos(angle)][: 1 + with_phase]

    fn = least_squares(model, model(3.1)[0] + noise * rng.standard_normal(count), noise)
    if not with_phase:
        return on_grid(fn, [np.linspace(0, upper, 200_000)], (0, upper))
    axes = [np.linspace(0, upper, 4000), np.linspace(0, 2 * np.pi, 150)]
    return on_grid(fn, axes, (0, [upper, 2 * np.pi]))


def mixture_means(means, size=60):
    """The posterior of the means of an even mixture with unit variances."""
    y = np.random.default_rng(0).normal(np.resize(means, size))

    def fn(x):
        error = y[:, None] - x[:, None]
        terms = np.exp(-np.minimum(error**2 / 2, 700))
        total = terms.sum(2, keepdims=True)
        score = (terms * error / total).sum(1) - x / 25
        return np.log(total).sum((1, 2)) - (x * x).sum(1) / 50, score

    edges = np.linspace(min(means) - 2, max(means) + 2, {2: 400, 3: 110}[len(means)])
    return on_grid(
        fn, [edges] * len(means), label=lambda x: x.argsort(1) @ 4 ** np.arange(x.shape[1])
    )


def rings():
    def fn(x):
        radius = np.linalg.norm(x, axis=1, keepdims=True)
        error = (radius - [1, 4]) / 0.15
        pull = (special.softmax(-(error**2) / 2, 1) * error).sum(1, keepdims=True) / 0.15
        return special.logsumexp(-(error**2) / 2, 1), -pull * x / np.maximum(radius, 1e-300)

    return on_grid(fn, [np.linspace(-5, 5, 600)] * 2, label=lambda x: (x * x).sum(1) > 6)


def islands():
    """A normal density whose support has a gap, which is not declared."""

    def fn(x):
        return np.where(abs(x - 0.3) > 0.8, -x * x / 2, -np.inf).sum(1), -x

    return on_grid(fn, [np.linspace(-6, 6, 12_001)], label=lambda x: x[:, 0] > 0)


def saturation(upper):
    """The half-way point of y = 2t / (K + t), whose likelihood is flat for large K."""

    def model(half):
        return 2 * TIMES / (half + TIMES), [-2 * TIMES / (half + TIMES) ** 2]

    fn = least_squares(model, model(3.0)[0] + 0.1 * NOISE, 0.1)
    return on_grid(fn, [np.geomspace(1e-2, upper, 100_000)], (0, upper))


def bump(reach):
    """The place of a peak in a spectrum, whose likelihood is flat on both sides."""

    def model(place):
        fitted = np.exp(-((TIMES - place) ** 2) / 2)
        return fitted, [(TIMES - place) * fitted]

    fn = least_squares(model, model(4.3)[0] + 0.05 * NOISE, 0.05)
    return on_grid(fn, [np.linspace(3, 6, 10_000)], (-reach, reach))


def two_decays():
    """Two rates that can be exchanged, either of which can also run off to a plateau."""

    def model(first, second):
        parts = 3 * np.exp(-first * TIMES), 3 * np.exp(-second * TIMES)
        return sum(parts), [-TIMES * part for part in parts]

    fn = least_squares(model, model(0.2, 1.2)[0] + 0.05 * NOISE, 0.05)
    return on_grid(fn, [np.geomspace(0.1, 1e4, 2500)] * 2, (0, 1e4), lambda x: x[:, 0] < x[:, 1])


def eggbox():
    def fn(x):
        base = 2 + np.cos(x / 2).prod(1, keepdims=True)
        return base[:, 0] ** 5, -2.5 * base**4 * np.sin(x / 2) * np.cos(x[:, ::-1] / 2)

    axes = [np.linspace(0, 10 * np.pi, 1600)] * 2
    return on_grid(fn, axes, (0, 10 * np.pi), lambda x: np.round(x / (2 * np.pi)) @ [1, 6])


def crossed(dim):
    """Two long Gaussians with one centre, at right angles."""
    variances = np.r_[9, np.full(dim - 1, 0.02)]
    return mixture(np.zeros((2, dim)), [np.diag(variances), np.diag(variances[::-1])], [0.65, 0.35])


def nested(dim, sds, weights):
    return mixture(np.zeros((len(sds), dim)), sds, weights)


def pair(dim, distance, sds, weights=None):
    return mixture(np.outer([-0.5, 0.5], distance * np.eye(dim)[0]), sds, weights)


def askew(dim, width):
    """A narrow mode 6 away from a wide one, where no symmetry leads to it."""
    return mixture(np.pad([[-3, 0], [0.6, 4.8]], [(0, 0), (0, dim - 2)]), [1, width])


def marked(dim, distance, sds, pattern):
    """Modes too far apart to find, and an `init` that repeats this pattern of their centres."""
    means = np.outer(np.arange(len(sds)), np.full(dim, distance))
    return mixture(means, sds, init=means[np.resize(pattern, 1024)])


def scattered_logistics(dim, count):
    shifts = 10 * np.random.default_rng(1).standard_normal((count, dim)) / np.sqrt(dim)
    return blend([product(LOGISTIC, dim)] * count, shifts, range(1, count + 1))


def bananas(dim):
    round_one = mixture([np.zeros(dim)], [1])
    shifts = np.outer([-4, 5], np.eye(dim)[0] + np.eye(dim)[2])
    return blend([bent(round_one, 1), bent(round_one, -0.5)], shifts, [0.7, 0.3])


def funnel_and_hill(dim):
    shifts = np.outer([0, 1], np.r_[-2, np.full(dim - 1, 2.5)])
    return blend([funnel(dim), mixture([np.zeros(dim)], [0.7])], shifts, [0.75, 0.25])


def mirrored_pair_and_one(dim):
    """A symmetry that holds near two modes, and that the third breaks."""
    means = 2.5 * np.random.default_rng(2).standard_normal((2, dim))
    return mixture([means[0], -means[0], means[1]], [0.8] * 3, [1, 1, 1])


def loadings():
    """Two loadings on one factor, of which the data give only the products."""

    def model(a, b):
        return np.hstack([a * a, a * b, b * b]), [
            np.hstack([2 * a, b, 0 * a]),
            np.hstack([0 * a, a, 2 * b]),
        ]

    fn = least_squares(model, np.array([2, -1.3, 1]), 0.2)
    return on_grid(fn, [np.linspace(-3, 3, 600)] * 2, label=lambda x: x[:, 0] > 0)


def change_point():
    """When a level rose and by how much, in a series with two steps."""
    times = np.arange(40.0)
    y = (times > 10) + 1.0 * (times > 29) + 0.3 * np.random.default_rng(3).standard_normal(40)

    def model(when, size):
        step = special.expit(4 * (times - when))
        return 1 + size * (step - 0.5), [-4 * size * step * (1 - step), step - 0.5]

    axes = [np.linspace(0, 40, 1600), np.linspace(-5, 5, 300)]
    return on_grid(least_squares(model, y, 0.5), axes, ([0, -5], [40, 5]), lambda x: x[:, 0] > 20)


# These were at hand while the search was designed.
FIRST = {
    "decay_100": partial(decay, 100),
    "decay_1e6": partial(decay, 1e6),
    "decay_1e10": partial(decay, 1e10),
    "decay_with_a_heavy_plateau": partial(decay, 1e6, 0.75),
    "decay_and_size_1e10": partial(decay_and_size, 1e10),
    "tilted_wells_16": partial(chain, wells(20, 10), 16),
    "tilted_wells_64": partial(chain, wells(20, 5), 64),
    "slightly_tilted_wells_32": partial(chain, wells(20, 2), 32),
    "even_wells_4": partial(chain, wells(12, 0), 4),
    "coupled_wells_16": partial(chain, wells(8, 0.1), 16, 0.6),
    "ising_4x4": partial(ising, 4, 0.3),
    "ordered_ising_8x8": partial(ising, 8, 0.9, 0.01),
    "ripples_2": partial(chain, ripples(6, 1.5), 2, reach=8),
    "ripples_10": partial(chain, ripples(8, 0.3), 10),
    "wide_component_20": partial(nested, 20, [1, 3], [0.9, 0.1]),
    "central_spike_9": partial(nested, 9, [1, 0.1], [0.5, 0.5]),
    "three_scales_5": partial(nested, 5, [0.05, 1, 20], [0.3, 0.4, 0.3]),
    "narrow_neighbour_2": partial(pair, 2, 6, [1, 0.03]),
    "narrow_neighbour_1": partial(mixture, [[-1], [5]], [1, 0.01]),
    "narrow_and_askew_2": partial(askew, 2, 0.03),
    "unequal_pair_10": partial(pair, 10, 8, [0.7, 1.5], [0.6, 0.4]),
    "light_pair_64": partial(pair, 64, 12, [1, 1], [0.95, 0.05]),
    "overlapping_pair_3": partial(pair, 3, 3.5, [1, 0.6]),
    "alternating_init_2": partial(marked, 2, 300, [1, 1], [0, 1]),
    "one_row_of_init_10": partial(marked, 10, 300, [2, 0.1], [0] * 700 + [1]),
    "scattered_2": partial(scattered, 2, 20, 10, 0),
    "scattered_16": partial(scattered, 16, 5, 10, 1, 10),
    "heavy_twins_8": partial(twins, STUDENT, 8, 10, 0.3),
    "frequency": partial(frequency, 30, 0.5, 50),
    "frequency_and_phase": partial(frequency, 12, 0.6, 10, True),
    "two_means": partial(mixture_means, [-2, 2]),
    "three_means": partial(mixture_means, [-4, 0, 4]),
    "labellings_24": partial(labellings, 4, 2),
    "labellings_120": partial(labellings, 5, 3),
    "rings": rings,
    "islands": islands,
}

# These were written once it was fixed.
LATER = {
    "saturation_1e8": partial(saturation, 1e8),
    "bump_in_a_huge_interval": partial(bump, 1e10),
    "two_decays": two_decays,
    "tilted_wells_48": partial(chain, wells(15, -6), 48),
    "opposed_wells_12": partial(chain, wells(10, 0.3), 12, -1.5),
    "ferromagnet_24": partial(chain, wells(6, 0.02), 24, 2.5),
    "ising_6x6": partial(ising, 6, 0.45, 0.02),
    "ripples_5": partial(chain, ripples(10, 0.6), 5, reach=4),
    "wide_component_40": partial(nested, 40, [1, 2], [0.7, 0.3]),
    "central_spike_24": partial(nested, 24, [1, 0.3], [0.8, 0.2]),
    "shifted_wide_component_12": partial(mixture, [[0] * 12, [2] * 12], [1, 5], [0.8, 0.2]),
    "crossed_needles_6": partial(crossed, 6),
    "scattered_6": partial(scattered, 6, 10, 12, 5, 4),
    "scattered_32": partial(scattered, 32, 3, 9, 6, 2),
    "skewed_twins_20": partial(twins, GUMBEL, 20, 8, 0.6),
    "three_marks_30": partial(marked, 30, 50, [1, 0.5, 2], [0, 0, 0, 1, 0, 2]),
    "sparse_frequency": partial(frequency, 8, 0.3, 200),
    "close_means": partial(mixture_means, [-1, 0.5, 3]),
    "labellings_6_of_8": partial(labellings, 3, 8, 1),
    "eggbox": eggbox,
}

# And these once it had symmetries, deflated climbs and cascades.
LATEST = {
    "labellings_but_one": partial(labellings, 4, 2, 2, 1),
    "labellings_720": partial(labellings, 6, 1, 3),
    "bent_labellings": lambda: bent(labellings(4, 2, 4), 0.3),
    "mirrored_pair_and_one_8": partial(mirrored_pair_and_one, 8),
    "loadings": loadings,
    "change_point": change_point,
    "scattered_logistics_12": partial(scattered_logistics, 12, 4),
    "bananas_6": partial(bananas, 6),
    "funnel_and_hill_6": partial(funnel_and_hill, 6),
    "turned_wells_5": lambda: turned(chain(wells(10, 0.4), 5)),
    "coupled_ripples_12": partial(chain, ripples(5, 0.6), 12, 0.8, 4),
}

CASES = FIRST | LATER | LATEST
