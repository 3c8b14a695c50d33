"""Whatever has names or labels is matched by them, and nothing is dropped without a word."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import radonflow as rf
from radonflow._inputs import as_table

pytestmark = pytest.mark.filterwarnings("error::radonflow.InputWarning")
RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 2))
FRAME = pd.DataFrame(X, columns=["h", "omega"])
WEIGHTS = RNG.integers(1, 9, 40).astype(float)
slow = pytest.mark.slow


def load(folder, text, name="chain.txt", **options):
    (folder / name).write_text(text)
    return rf.load(folder / name, **options)


def rows(*columns, separator=" "):
    text = io.StringIO()
    np.savetxt(text, np.column_stack(columns), delimiter=separator)
    return text.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "#   weight  minuslogpost  h  omega  minuslogprior  minuslogprior__0  chi2  chi2__a\n"
        + rows(WEIGHTS, X[:, 0], X, X, X, separator="   "),
        "#h\tomega\tprior\tpost\tweight\n#sampler=multinest\n#n_varied=2\n## START_OF_PARAMS_INI\n"
        + rows(X, X, WEIGHTS, separator="\t") * 2
        + "#nsample=40\n#log_z=-3.1\n",
        "#h\tomega\tlog_weight\tprior\tpost\n" + rows(X, np.log(WEIGHTS), X, separator="\t"),
        ",,h,omega,logL\nlabels,,$h$,$\\Omega$,$L$\n,weights,,,\n"
        + FRAME.assign(logL=-1.5).set_index([np.arange(40), WEIGHTS]).to_csv(header=False),
        FRAME.set_index([np.arange(40), pd.Index(WEIGHTS, name="weights")]).to_csv(),
    ],
    ids=["Cobaya", "CosmoSIS", "CosmoSIS with logs", "anesthetic", "anesthetic without labels"],
)
def test_chain_files_keep_their_weights(tmp_path, text):
    chain = load(tmp_path, text)
    assert list(chain.draws) == ["h", "omega"]
    np.testing.assert_array_equal(chain.points, X)
    np.testing.assert_allclose(chain.weights, WEIGHTS / WEIGHTS.sum())


def test_getdist_names_its_columns_in_another_file_and_counts_draws_across_chains(tmp_path):
    (tmp_path / "run.paramnames").write_text("h\tH_0\nomega*\t\\Omega_m\n")
    for number in (1, 2):
        (tmp_path / f"run_{number}.txt").write_text(rows(number * WEIGHTS, X[:, 1], X))
    chains = rf.load(tmp_path / "run_*.txt")
    assert list(chains.draws) == ["h", "omega"]
    np.testing.assert_allclose(chains.weights, np.r_[WEIGHTS, 2 * WEIGHTS] / WEIGHTS.sum() / 3)


def test_a_persons_weight_is_a_column_like_any_other(tmp_path):
    assert list(load(tmp_path, "height,weight\n1.8,70.5\n").draws) == ["height", "weight"]


@pytest.mark.parametrize(
    "form", [pd.DataFrame, dict, pa.table, lambda f: f.to_records(index=False)]
)
def test_weights_by_name(form):
    expected = rf.thin(X, 5, weights=WEIGHTS).indices
    for name, column in [("w", WEIGHTS), (".log_weight", np.log(WEIGHTS)), ("weight__", WEIGHTS)]:
        source = form(FRAME.assign(**{name: column}))
        for weights in {name, name if name == "w" else None}:
            few = rf.thin(source, 5, weights=weights)
            assert (list(few.indices), list(few.draws)) == (list(expected), ["h", "omega"])
            assert rf.energy_distance(source, X, x_weights=weights) == pytest.approx(
                rf.energy_distance(X, X, x_weights=WEIGHTS)
            )


def test_weights_scores_and_starts_go_by_their_labels():
    frame, flipped = FRAME.sort_values("h"), ["omega", "h"]
    order = frame.index.to_numpy()
    by_label = rf.thin(frame, 5, "stein", weights=pd.Series(WEIGHTS % 2), scores=-FRAME[flipped])
    in_order = rf.thin(X[order], 5, "stein", weights=WEIGHTS[order] % 2, scores=-X[order])
    np.testing.assert_array_equal(by_label.indices, in_order.indices)
    assert rf.ksd(frame, -FRAME[flipped]) == pytest.approx(rf.ksd(X, -X))
    start = rf.quantize(frame, 3, "energy", init=FRAME[flipped][:3], steps=0)
    np.testing.assert_array_equal(start.points, X[:3])
    assert rf.radon.sobolev_distance(FRAME, FRAME[flipped]) == pytest.approx(0, abs=1e-7)
    with pytest.raises(ValueError, match="the index of weights"):
        rf.thin(frame, 5, weights=pd.Series(WEIGHTS, np.arange(40) + 1))


def test_a_column_may_have_the_name_of_another_containers_attribute():
    frame = pd.DataFrame(
        RNG.normal(size=(9, 3)), columns=["posterior", "data_vars", "column_names"]
    )
    np.testing.assert_array_equal(as_table("draws", frame).values, frame)


@pytest.mark.parametrize("call", [lambda x: rf.thin(x, 2), lambda x: rf.mmd(X, {"x": x})])
def test_a_masked_value_is_refused_by_its_row(call):
    masked = np.ma.array(X, mask=False)
    call(masked)
    masked[7, 1] = np.ma.masked
    with pytest.raises(ValueError, match="masked value in row 7"):
        call(masked)


def test_long_integers_are_never_rounded_in_silence():
    keys = 2**62 + np.arange(40)
    with pytest.warns(rf.InputWarning, match="too many digits.*left out"):
        assert as_table("draws", FRAME.assign(k=keys)).names == ("h", "omega")
    for source in (keys, {"k": keys}, pd.DataFrame({"k": keys})):
        with pytest.warns(rf.InputWarning, match="too many digits.*rounded"):
            as_table("draws", source)


def test_time_spans_are_treated_as_dates_are(tmp_path):
    frame = FRAME.assign(span=pd.to_timedelta(np.arange(40), unit="h"))
    frame.to_csv(tmp_path / "a.csv", index=False)
    for source in (frame, tmp_path / "a.csv"):
        with pytest.warns(rf.InputWarning, match="'span' holds no numbers"):
            np.testing.assert_array_equal(as_table("draws", source).values, X)


def test_an_arrow_table_may_have_lost_its_index():
    arrow = pa.table(FRAME.set_index(np.arange(40) ** 2))
    assert as_table("draws", arrow).names == ("h", "omega")
    np.testing.assert_array_equal(as_table("draws", arrow.select(["h"])).values, X[:, :1])


@pytest.mark.parametrize(
    "text",
    [
        "2020,2021\n1.5,2.5\n3.5,4.5\n",
        ",2020,2021\n0,1.5,2.5\n1,3.5,4.5\n",
        "id,2020,2021\nNorway,1.5,2.5\nPeru,3.5,4.5\n",
        "id,2020,2021\n#1,1.5,2.5\n#2,3.5,4.5\n",
        "id,2020,2021\nfirst,1.5,2.5\n# 0,0,0\n#2,3.5,4.5\n",
    ],
)
def test_years_as_names_and_labels_that_start_with_a_hash(tmp_path, text):
    table = load(tmp_path, text)
    assert (list(table.draws), table.points.tolist()) == (
        ["2020", "2021"],
        [[1.5, 2.5], [3.5, 4.5]],
    )


def test_doubtful_rows_get_a_word(tmp_path):
    with pytest.raises(ValueError, match="'400,450' may be the header or a draw"):
        load(tmp_path, "400,450\n" + rows(X, separator=","))
    with pytest.warns(rf.InputWarning, match="row 3 starts with #"):
        assert len(load(tmp_path, "a,b\n1,1.5\n#2,2.5\n3,3.5\n").points) == 2


@pytest.mark.parametrize(
    "comment", ["#sampler=emcee", "# two words", "#burn in", "# a long remark"]
)
def test_names_in_a_comment_above_another(tmp_path, comment):
    assert list(load(tmp_path, f"#h omega\n{comment}\n{rows(X)}").draws) == ["h", "omega"]


def test_each_joined_cmdstan_file_loses_its_own_warm_up(tmp_path):
    def chain(warm_up):
        settings = f"# stan_version_major = 2\n# num_warmup = {warm_up}\n# save_warmup = true\n"
        return (
            f"{settings}lp__,a\n" + "0,99\n" * warm_up + "# Adaptation terminated\n0,1\n0,2\n# \n"
        )

    assert load(tmp_path, chain(3) + chain(2) + chain(0)).draws["a"].tolist() == [1, 2] * 3


@pytest.fixture
def posterior():
    import xarray

    values = {
        "mu": (("chain", "draw"), RNG.normal(size=(4, 50))),
        "theta": (("chain", "draw", "city", "sample"), RNG.normal(size=(4, 50, 3, 3))),
    }
    values["theta"][1][:] += np.arange(9).reshape(3, 3)
    return xarray.Dataset(values, {"city": ["Oslo", "Lima", "Pune"], "sample": [7, 8, 9]})


@slow
def test_xarray_rows_go_by_their_dimensions(posterior):
    mu = posterior["mu"].values.reshape(-1, 1)
    for source in (
        posterior["mu"],
        posterior["mu"].T,
        posterior["mu"].stack(sample=["chain", "draw"]),
    ):
        np.testing.assert_array_equal(as_table("draws", source).values, mu)
    assert as_table("draws", posterior).values.shape == (200, 10)
    assert as_table("draws", posterior, "theta[Lima,9]").names == ("theta[1,2]",)
    with pytest.warns(rf.InputWarning, match="'fixed' does not vary"):
        as_table("draws", posterior.assign(fixed=("city", [1, 2, 3])))


@slow
def test_coordinates_go_by_their_labels(posterior):
    shuffled = posterior.isel(city=[2, 0, 1], sample=[1, 0, 2])
    frame = pd.DataFrame(
        as_table("x", posterior).values, columns=rf.thin(posterior, 2).summary().index
    )
    for other in (shuffled, shuffled.transpose("sample", "city", ...), frame.iloc[:, ::-1]):
        assert rf.energy_distance(posterior, other) == pytest.approx(0, abs=1e-6)
        assert rf.energy_distance(other, posterior) == pytest.approx(0, abs=1e-6)
    unnamed = [
        data["theta"].isel(sample=0, drop=True).rename("x")
        for data in (posterior, posterior.isel(city=[2, 0, 1]))
    ]
    assert rf.energy_distance(*unnamed) == pytest.approx(0, abs=1e-6)
    assert rf.energy_distance(rf.thin(shuffled, 50), posterior) < 0.3
    with pytest.raises(ValueError, match="Rome"):
        rf.energy_distance(posterior, posterior.assign_coords(city=["Oslo", "Lima", "Rome"]))


@slow
def test_thinning_keeps_coordinates_and_groups(posterior, tmp_path):
    import xarray

    groups = {
        "posterior": posterior,
        "log_likelihood": xarray.Dataset({"y": -(posterior["mu"] ** 2)}),
        "observed_data": xarray.Dataset({"y": ("city", [1.0, 2, 3])}),
    }
    numbered = {"chain": np.arange(4), "draw": np.arange(50)}
    groups |= {k: groups[k].assign_coords(numbered) for k in ("posterior", "log_likelihood")}
    tree = xarray.DataTree.from_dict(groups)
    tree.to_netcdf(tmp_path / "a.nc", engine="h5netcdf")
    for source in (tree, tmp_path / "a.nc"):
        few = rf.thin(source, 20).to_arviz()
        assert list(few["posterior"]["city"].values) == ["Oslo", "Lima", "Pune"]
        np.testing.assert_array_equal(few["log_likelihood"]["y"], -(few["posterior"]["mu"] ** 2))
        assert few["observed_data"]["y"].values.tolist() == [1, 2, 3]
