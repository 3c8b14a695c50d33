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


def test_the_users_variables_come_first_and_the_rest_are_counted():
    rng = np.random.default_rng(0)
    correlation = np.eye(2) + rng.random((50, 1, 1)) * (1 - np.eye(2))
    shapes = {"chol": (3,), "z": (40,), "sigma": (), "chol_stds": (2,)}
    draws = {name: rng.normal(size=(50, *shape)) for name, shape in shapes.items()}
    fit = rf.Result(draws["z"], np.full(50, 0.02), draws | {"chol_corr": correlation})
    figure = fit.plot("marginals")
    labels = [axes.get_xlabel() for axes in figure.axes]
    assert labels[:2] == ["z[0]", "z[1]"]
    assert labels[-4:] == ["sigma", "chol_stds[0]", "chol_stds[1]", "chol_corr[0,1]"]
    assert "24 of 50 scalars" in figure.get_suptitle()
