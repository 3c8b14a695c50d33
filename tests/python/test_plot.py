import matplotlib.pyplot as plt
import numpy as np
import pytest

import radonflow as rf


@pytest.fixture(scope="module")
def fit():
    yield rf.sample(rf.Target(rf.targets.banana(3), 3, names=["a", "cost in $ or $", "c"]), 100)
    plt.close("all")


def test_pairs_show_every_point(fit, tmp_path):
    figure = fit.plot("pairs", names=["a", "cost in $ or $"])
    (scatter,) = [dots for axes in figure.axes for dots in axes.collections]
    np.testing.assert_array_equal(scatter.get_offsets(), fit.points[:, :2])
    figure.savefig(tmp_path / "pairs.png")


def test_marginals_hold_all_the_weight(fit):
    panels = fit.plot("marginals").axes
    assert [sum(bar.get_height() for bar in axes.patches) for axes in panels] == pytest.approx(
        [1] * 3
    )


def test_the_overview_has_pairs_and_convergence(fit):
    assert len(fit.plot().axes) == 6 + len(fit.plot("convergence").axes)


def test_unknown_names_and_kinds_are_refused(fit):
    with pytest.raises(ValueError, match="names has 'z'"):
        fit.plot(names=["z"])
    with pytest.raises(ValueError, match="kind must be"):
        fit.plot("trace")
