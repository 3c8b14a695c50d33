"""Mixed tables, SciPy's laws, weights, and points that are added to a design."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from compression_cases import gains, normal
from scipy import stats

import radonflow as rf
from radonflow.cli import main

pytestmark = pytest.mark.filterwarnings("error::radonflow.InputWarning")
CUBE = rf.targets.uniform_cube(3)


def mixed(size=1000):
    rng = np.random.default_rng(0)
    kinds = rng.permutation(
        np.repeat(["steel", "wood, oak", "=glass"], [6, 3, 1]).repeat(size // 10)
    )
    columns = {
        "load": rng.normal(size=size) + 3 * (kinds == "steel"),
        "kind": kinds,
        "part_id": 2**62 + rng.permutation(size),
        "wet": rng.random(size) < 0.3,
        "bolts": rng.poisson(4, size),
        "day": pd.date_range("2024-01-01", periods=size),
        "zip": [f"{code:05}" for code in rng.integers(100, size=size)],
        "note": [f"run {i}" for i in range(size)],
    }
    return pd.DataFrame(columns, pd.Index(rng.permutation(size) + 5000, name="label"))


MIXED = mixed()
INPUTS = MIXED[["load", "kind", "wet", "bolts"]].astype({"kind": "category"})


def command(line):
    result = CliRunner().invoke(main, line.split())
    assert result.exit_code == 0, result.stderr
    return result


def test_thin_gives_the_frames_own_rows_also_after_saving(tmp_path):
    few = rf.thin(MIXED, 50)
    pd.testing.assert_frame_equal(few.to_frame(), MIXED.iloc[few.indices])
    assert "part_id" not in few.draws
    few.save(tmp_path / "few.npz")
    pd.testing.assert_frame_equal(rf.load(tmp_path / "few.npz").to_frame(), few.to_frame())
    few.save(tmp_path / "few.parquet")
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "few.parquet"), few.to_frame().reset_index()
    )
    with pytest.warns(rf.InputWarning, match="holds only the draws, and not 'label', 'kind'"):
        few.save(tmp_path / "few.npy")


@pytest.mark.parametrize("compress", [rf.thin, rf.quantize])
def test_categories_booleans_and_integers_are_in_proportion_on_every_seed(compress):
    for seed in range(12):
        few = compress(INPUTS, 50, seed=seed).to_frame()
        assert few.dtypes.equals(INPUTS.dtypes)
        for name in ("kind", "wet", "bolts"):
            due = 50 * INPUTS[name].value_counts(normalize=True)
            assert due.sub(few[name].value_counts(), fill_value=0).abs().max() < (
                2 if name == "bolts" else 1
            )
        assert few["load"][few["kind"] == "steel"].mean() == pytest.approx(3, abs=0.2)


def test_quantize_says_which_labels_it_cannot_keep():
    with pytest.warns(rf.InputWarning) as caught:
        few = rf.quantize(MIXED, 20).to_frame()
    assert list(few) == ["load", "kind", "wet", "bolts", "zip"]
    assert len(caught) == 3


def test_a_table_of_categories_alone():
    counts = rf.thin(MIXED[["kind", "note"]], 20).to_frame()["kind"].value_counts()
    assert counts.tolist() == [12, 6, 2]


def test_the_command_line_writes_whole_rows_and_adds_to_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MIXED.reset_index(drop=True).to_csv("all.csv", index=False)
    header, *lines = Path("all.csv").read_text().replace("=glass", "'=glass").splitlines()
    command("thin all.csv -n 50 -o few.csv")
    few = Path("few.csv").read_text().splitlines()
    assert few[0] == header and set(few[1:]) < set(lines)
    assert sum("glass" in line for line in few) == 5
    pd.read_csv("few.csv", dtype=str).assign(stress=np.nan).to_csv("run.csv", index=False)
    both = command("thin all.csv -n 100 --keep run.csv").stdout.splitlines()
    assert both[:51] == few and len(set(both)) == 101
    assert command("thin all.csv -n 5 --columns load --whole-rows").stdout.startswith(header)

    command("quantize all.csv -n 20 --columns load,kind,wet -o free.csv")
    more = command("quantize all.csv -n 40 --columns load,kind,wet --keep free.csv").stdout
    assert more.startswith(Path("free.csv").read_text()) and more.count("glass") == 4


def test_the_command_line_takes_laws():
    text = command("quantize -n 8 --law load=lognorm(0.6) --law gap=uniform(0,scale=2)").stdout
    expected = rf.quantize({"load": stats.lognorm(0.6), "gap": stats.uniform(0, 2)}, 8).points
    assert text.startswith("load,gap\n")
    np.testing.assert_array_equal(np.loadtxt(text.splitlines()[1:], delimiter=","), expected)
    assert "must look like" in CliRunner().invoke(main, "quantize -n 8 --law a=len(1)").stderr


@pytest.mark.parametrize("method", ["auto", "herding", "kernel-thinning"])
def test_a_frequency_table(method):
    values = np.arange(200.0)
    weights = 0.95**values / (0.95**values).sum()
    runs = [rf.thin(values, 50, method, weights=weights, seed=seed).indices for seed in range(40)]
    counts = np.array([np.bincount(rows, minlength=200) for rows in runs])
    assert abs(counts - 50 * weights).max() < 1
    assert abs(counts.mean(axis=0) - 50 * weights)[:40].max() < 0.3
    assert np.mean(runs) == pytest.approx(weights @ values, abs=0.2 if method == "auto" else 1.5)


@pytest.mark.parametrize("compress", [rf.thin, rf.quantize])
def test_weights_may_ask_for_more_points_than_rows(compress):
    runs = [compress([0, 1, 2], 10, weights=[11, 6, 3], seed=seed).points for seed in range(100)]
    counts = np.array([np.bincount(points[:, 0].astype(int)) for points in runs])
    assert abs(counts - [5.5, 3, 1.5]).max() == 0.5
    np.testing.assert_allclose(counts.mean(axis=0), [5.5, 3, 1.5], atol=0.15)


def test_heavy_and_kept_rows_in_parts():
    draws, weights = normal(9000, 1), np.ones(9000)
    weights[17] = 9000
    rows = rf.thin(draws, 2100, weights=weights, keep=[8, 3]).indices
    assert list(rows[:2]) == [8, 3] and abs((rows == 17).sum() - 1050) <= 1
    assert len(rows) == 2100 and np.all(np.diff(rows[2:]) >= 0)


@pytest.mark.parametrize("method", ["auto", "herding", "kernel-thinning", "stein"])
def test_new_rows_make_up_for_the_kept_ones(method):
    draws = normal(3000, 2)
    kept = np.flatnonzero(draws[:, 0] > 0.3)[:15][::-1]
    scores = -draws if method == "stein" else None
    for keep in (kept, draws[kept]):
        both = rf.thin(draws, 60, method, keep=keep, scores=scores)
        np.testing.assert_array_equal(both.indices[:15], kept)
        assert len(both.indices) == 60 and abs(both.points[:, 0].mean()) < 0.08
    np.testing.assert_array_equal(
        rf.thin(draws, 15, method, keep=kept, scores=scores).indices, kept
    )


@pytest.mark.parametrize(
    "method", ["auto", "mmd", "energy", "mmd-flow", "sliced-wasserstein", "herding", "ksd"]
)
def test_new_points_make_up_for_the_kept_ones(method):
    target, kept = rf.targets.gaussian([0, 0]), abs(normal(10, 2))
    both = rf.quantize(target, 40, method, keep=kept).points
    np.testing.assert_array_equal(both[:10], kept)
    assert both.shape == (40, 2) and abs(both.mean(axis=0)).max() < 0.06


@pytest.mark.parametrize("compress", [rf.thin, rf.quantize])
def test_two_halves_are_nearly_as_good_as_a_fresh_design(compress):
    draws = normal(4000, 3)
    both = compress(draws, 100, keep=compress(draws, 50), seed=1)
    assert rf.energy_distance(both, draws) < 1.1 * rf.energy_distance(compress(draws, 100), draws)
    assert np.all(gains(both.points, draws) > 5)


def test_no_point_of_a_design_is_outermost_in_two_inputs():
    for seed in range(3):
        x = rf.quantize([stats.norm()] * 6, 20, seed=seed).points
        assert len({*x.argmin(axis=0), *x.argmax(axis=0)}) == 12


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rf.thin(INPUTS, 3, keep=INPUTS[:4]), "keep has 4 rows, but n"),
        (lambda: rf.thin(INPUTS, 9, keep=[1000]), "rows from 0 to 999"),
        (lambda: rf.thin(INPUTS, 9, keep=INPUTS[:2].assign(load=9.0)), "not a row of the draws"),
        (lambda: rf.quantize(INPUTS, 9, keep=INPUTS[["load"]][:2]), "keep has no column 'wet'"),
        (lambda: rf.quantize(INPUTS, 9, keep=INPUTS[:2].assign(kind="ice")), "keep has 'ice'"),
        (lambda: rf.quantize(CUBE, 2, keep=np.zeros((3, 3))), "keep has 3 points, but n"),
        (lambda: rf.quantize({"a": stats.norm(0, -1)}, 9), "'a' has no quantiles"),
        (lambda: rf.quantize(stats.norm(), 9, "ksd"), "laws do not give"),
        (lambda: rf.quantize([stats.gamma], 9), "lacks its parameters"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize(
    "method", ["auto", "mmd", "energy", "mmd-flow", "sliced-wasserstein", "herding"]
)
def test_no_method_leaves_the_support(method):
    for source in (CUBE, CUBE.draw(1000), [stats.beta(0.5, 0.5)] * 2):
        points = rf.quantize(source, 50, method).points
        assert points.min() >= 0 and points.max() <= 1


def test_independent_laws():
    laws = {
        "load": stats.lognorm(0.6),
        "gap": stats.uniform(0, 2),
        "bolts": stats.poisson(30),
        "wet": stats.bernoulli(0.25),
        "offsets": stats.norm([1, 5], [1, 1e-3]),
        "g": 9.81,
    }
    few = rf.quantize(laws, 64).draws
    assert few["offsets"].shape == (64, 2) and np.all(few["g"] == 9.81)
    assert few["wet"].sum() == 16 and np.all(few["bolts"] == few["bolts"].round())
    for name in ("load", "gap", "bolts", "offsets"):
        assert np.all(abs(few[name].mean(axis=0) - laws[name].mean()) < 0.02 * laws[name].std())
    assert abs(np.corrcoef([few["load"], few["gap"], few["wet"]]) - np.eye(3)).max() < 0.03


def test_kept_points_go_by_name_and_their_outputs_are_ignored():
    run = pd.DataFrame({"b": [1.0, 2], "output": [np.nan, 5], "a": [0, 0.5]})
    both = rf.quantize({"a": stats.norm(), "b": stats.expon()}, 20, keep=run)
    assert both.points[:2].tolist() == [[0, 1], [0.5, 2]]


def test_one_law_a_list_and_multivariate_ones():
    assert rf.quantize(stats.expon(), 32).points.mean() == pytest.approx(1, abs=0.01)
    assert rf.quantize([stats.norm, stats.Normal(mu=2)], 32).draws["x"].shape == (32, 2)
    covariance = [[1, 0.8], [0.8, 2]]
    points = rf.quantize(stats.multivariate_normal([0, 3], covariance), 32).points
    np.testing.assert_allclose(np.cov(points.T, ddof=0), covariance, atol=0.1)
    shares = rf.quantize({"p": stats.dirichlet([2, 3, 5]), "z": stats.norm()}, 32).draws["p"]
    np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-5)


def test_a_law_with_a_gap_gets_no_point_in_it():
    law = stats.rv_histogram(([1, 0, 2], [0, 1, 2, 3]), density=False)
    points = rf.quantize([law, law], 40).points
    assert not ((points > 1) & (points < 2)).any()


def test_a_design_beats_sobol_points_on_a_smooth_function():
    def error(points):
        return np.exp(points @ [1, 0.7, 0.4]).mean() - np.prod(
            np.expm1([1, 0.7, 0.4]) / [1, 0.7, 0.4]
        )

    ours = [error(rf.quantize(CUBE, 64, seed=seed).points) for seed in range(4)]
    sobol = [error(stats.qmc.Sobol(3, seed=seed).random(64)) for seed in range(30)]
    assert np.mean(np.square(ours)) < np.mean(np.square(sobol)) / 9
