"""Text tables as people and their tools save them."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import radonflow as rf
from radonflow._inputs import as_table

NAMES = ("alpha", "Größe", "log z")
VALUES = np.random.default_rng(0).normal(size=(30, 3)) * [1, 1e4, 1e-7]
FRAME = pd.DataFrame(VALUES, columns=NAMES)
CLEAN = FRAME.to_csv(index=False)
HEADER, BODY = CLEAN.split("\n", 1)
ROWS = BODY.splitlines()


@pytest.fixture
def read(tmp_path):
    def read(content, name="draws.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return as_table("draws", tmp_path / name, **options)

    return read


def saved_by_numpy(**options):
    text = io.StringIO()
    np.savetxt(text, VALUES, **options)
    return text.getvalue()


def with_thousands(decimal, group):
    marks = str.maketrans({".": decimal, ",": group})
    return FRAME.map(lambda value: f"{value:,.25f}".translate(marks))


NAMED = {
    "clean": CLEAN,
    "semicolons and decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "semicolons": FRAME.to_csv(index=False, sep=";"),
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "tabs and decimal commas": FRAME.to_csv(index=False, sep="\t", decimal=","),
    "spaces and decimal commas": FRAME.to_csv(index=False, sep=" ", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "bars": FRAME.to_csv(index=False, sep="|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": CLEAN.replace("\n", "\n\n,,\n  \n", 5),
    "title": "Draws of run 7\n\n" + CLEAN,
    "title with commas": "Draws, run 7, final\nSeed,42,\n,,\n" + CLEAN,
    "separator hint": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "units": f"{HEADER}\n[m],(kg),-\n{BODY}",
    "footnote": CLEAN + "\nSource: run 7\n",
    "comments": f"# a, b\n{HEADER}\n# 1,2,3\n{BODY}# the end",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "pandas index": FRAME.to_csv(),
    "shuffled index": FRAME.set_index(np.arange(30) * 7 % 30).to_csv(),
    "named index": FRAME.to_csv(index_label="id"),
    "row names": FRAME.rename(index="run {}".format).to_csv(index_label="id"),
    "R's write.csv": FRAME.rename(index=str).to_csv(quoting=2),
    "R's write.table": FRAME.rename(index=str).to_csv(quoting=2, sep=" ", index_label=False),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "NumPy's header": saved_by_numpy(header=HEADER, delimiter=","),
    "typographic minus": CLEAN.replace("-", "−"),
    "thousands": with_thousands(".", ",").to_csv(index=False),
    "German thousands": with_thousands(",", ".").to_csv(index=False, sep=";"),
    "French thousands": with_thousands(",", "\u202f").to_csv(index=False, sep=";"),
    "joined files": "\n".join([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "diagnostics": FRAME.assign(lp__=np.nan, **{".chain": 1}).to_csv(index=False),
}
UNNAMED = {
    "no header": BODY,
    "title and no header": "Draws\n" + BODY,
    "NumPy": saved_by_numpy(),
    "aligned": saved_by_numpy(fmt="%30.17g"),
    "Fortran": saved_by_numpy().replace("e", "D"),
    "decimal commas": FRAME.to_csv(index=False, header=False, sep=";", decimal=","),
}


@pytest.mark.parametrize("variant", [*NAMED, *UNNAMED])
@pytest.mark.filterwarnings("error::radonflow.InputWarning")
def test_variants_give_the_clean_result(read, variant):
    table = read((NAMED | UNNAMED)[variant])
    np.testing.assert_array_equal(table.values, VALUES)
    assert table.names == (NAMES if variant in NAMED else None)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_long_file_with_untidy_rows(read, end):
    rows = ROWS * 400
    untidy = [HEADER, *rows[:3000], ",,", *rows[3000:7000], HEADER, *rows[7000:], "The end"]
    np.testing.assert_array_equal(read(end.join(untidy)).values, np.tile(VALUES, (400, 1)))
    untidy[8000] = "1,2,oops"
    with pytest.raises(ValueError, match="row 8001, column 3"):
        read(end.join(untidy))


def test_a_line_break_may_lie_across_any_block_of_the_reader(read):
    for padding in range(5):  # the lines are five bytes long
        text = "a" * (1 + padding) + ",b\r\n" + "1,2\r\n" * 20_000 + "3,oops"
        with pytest.raises(ValueError, match="row 20002, column 2"):
            read(text)


def test_a_quoted_cell_may_hold_separators_and_line_breaks(read):
    remarks = ["fine"] * 10 + ['see "B", below\n1,2,3,4\n\n5,6,7,8'] + ['5" disk'] * 19
    frame = FRAME.copy()
    frame.insert(1, "remarks", remarks)
    for text in [frame.to_csv(index=False), frame.iloc[:, [0, 2, 3, 1]].to_csv(index=False)]:
        np.testing.assert_array_equal(read(text, columns=list(NAMES)).values, VALUES)


SPELLINGS = st.from_regex(
    r"[-+]?\d{1,25}(\.\d{0,40})?([eE][-+]?\d{1,3})?", fullmatch=True, alphabet="0123456789+-.eE"
)


@given(st.lists(SPELLINGS | st.floats().map(repr), min_size=1), st.sampled_from(".,"))
@settings(
    max_examples=100, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
def test_numbers_are_rounded_as_python_rounds_them(read, cells, mark):
    text = "a;b\n" + "".join(f"0.5;{cell}\n" for cell in cells)
    values = read(text.replace(".", mark), finite=False).values
    np.testing.assert_array_equal(values[:, 1], list(map(float, cells)))


@pytest.mark.parametrize(
    "cell", ["1,23", "12,3456", "0,123", "1,234e5", "+-1", "1_0", "0x1p3", "1 2"]
)
def test_a_misspelled_number_is_refused(read, cell):
    with pytest.raises(ValueError, match="row 3, column 2"):
        read(f"a\tb\n0.5\t0.25\n0.5\t{cell}\n")


def test_compressed_text(read):
    np.testing.assert_array_equal(read(gzip.compress(CLEAN.encode()), "a.csv.gz").values, VALUES)


@pytest.mark.parametrize("index", [False, True])
def test_a_frames_default_header_is_not_a_draw(read, index):
    np.testing.assert_array_equal(read(pd.DataFrame(VALUES).to_csv(index=index)).values, VALUES)


def test_words_and_dates_are_left_out_with_a_warning(read):
    frame = FRAME.assign(
        remarks=["checked", None] * 15, day=pd.date_range("2024-01-01", periods=30)
    )
    with pytest.warns(rf.InputWarning, match="'(remarks|day)' holds no numbers"):
        for table in [read(frame.to_csv(index=False)), as_table("frame", frame)]:
            np.testing.assert_array_equal(table.values, VALUES)


def test_an_index_with_no_header_is_left_out_with_a_warning(read):
    with pytest.warns(rf.InputWarning, match="counts the rows"):
        np.testing.assert_array_equal(read(FRAME.to_csv(header=False)).values, VALUES)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("x\n1,5\n2,25\n", [[1.5], [2.25]]),
        ("1,5\n2,05\n", [[1.5], [2.05]]),
        ("1,5\n2,25\n", [[1, 5], [2, 25]]),
        ("x,y\n1,5\n2,25\n", [[1, 5], [2, 25]]),
        ("0\n1\n2\n10\n", [[0], [1], [2], [10]]),
        ("0,1\n2,3\n", [[0, 1], [2, 3]]),
        ("1.5,2.5", [[1.5, 2.5]]),
        ("a,2024\n1.5,2.5\n", [[1.5, 2.5]]),
        ("a;b\n1,234;5\n", [[1.234, 5]]),
        ("a;b\n1.234;0,5\n", [[1234, 0.5]]),
        ("a,b\nTRUE,+1.5\nFALSE,5e-324\n", [[1, 1.5], [0, 5e-324]]),
    ],
)
def test_small_files(read, text, values):
    np.testing.assert_array_equal(read(text).values, values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n\n3,oops\n", r"draws.csv, row 4, column 2 \('b'\): 'oops' is not a number"),
        ("a,b\noops,2\n1,2\n3,4\n", r"row 2, column 1 \('a'\): 'oops'"),
        ("1.5,oops\n1,2\n3,4\n", r"row 1, column 2: 'oops'"),
        ("a,b\n1,2\n#N/A,3\n", r"row 3, column 1 \('a'\): '#N/A'"),
        ("a,b\n1,2\nNA,NA\n3,4\n", r"row 3, column 1 \('a'\): 'NA'"),
        ("a,b\n1,2\n3,4\n5,6\noops,7,# why\n", r"row 5, column 1 \('a'\): 'oops'"),
        ("a,b\n1,\n3,4\n", r"row 2, column 2 \('b'\): the cell is empty"),
        ("a,b\n1,2\n3,4\n5", r"row 4, column 2 \('b'\): the cell is empty"),
        ("a,b\n1,2\n3,-Inf\n", r"row 3, column 2 \('b'\): '-Inf' is not finite"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "row 3 has 3 cells"),
        ("a,b\n1,2\nstop\n6,7\n", "row 3, column 1"),
        ("a\n1\noops\n", "row 3, column 1"),
        ("a b c\n1 2 3\n4 6\n7 8 9\n", "row 3 has only 2"),
        ("a,share\n1,5%\n2,6%\n", r"column 2 \('share'\).*choose other columns"),
        ("a,b\n1,NA\n2,NA\n", r"row 2, column 2 \('b'\): 'NA'"),
        ("a;b\n1,5;2\n3.5;4\n", "'3.5' is not a number with the decimal mark ','"),
        ("a\tb\n1,234\t5\n", "three decimals or a thousands separator"),
        ("a;b\n1.234;5\n", "three decimals or a thousands separator"),
        ("0\n0.5\n1.5\n", "may be the column's name or a draw"),
        ("a,a\n1,2\n", "two columns named 'a'"),
        ("a,b\n", "no rows"),
        ("", "no rows"),
        ("\0\1\2", "not a text table"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_options_settle_what_is_ambiguous(tmp_path):
    path = tmp_path / "a.tsv"
    path.write_text("1\t2\n1,234\t5\n")
    assert rf.load(path, decimal=".", header=True).points.tolist() == [[1234, 5]]
    assert rf.load(path, decimal=",", header=False).points.tolist() == [[1, 2], [1.234, 5]]


def test_choosing_columns(read):
    text = "kind,mu,b.1,b.2,sd_a,sd_b\ncat,1,2,3,4,5\n"
    assert read(text, columns=["b", "mu"]).names == ("b.1", "b.2", "mu")
    assert read(text, columns=["sd_*", "b[2]", 1]).values.tolist() == [[4, 5, 3, 1]]
    assert read(text, columns="2").names == ("mu",)
    with pytest.raises(ValueError, match="It has 'kind', 'mu'"):
        read(text, columns="tau")


def cmdstan_file(settings, rows):
    lines = ["# stan_version_major = 2", *(f"#   {setting}" for setting in settings)]
    lines += ["lp__,energy__,m.1.1,m.2.1,m.1.2,m.2.2,z.real,t:1"]
    lines += [f"-1,nan,11,21,12,22,{row},0" for row in range(rows)]
    lines.insert(-2, "# Adaptation terminated\n# 1, 2, 3, 4, 5, 6, 7, 8")
    return "\n".join([*lines, "# ", "#  Elapsed Time: 1 seconds", ""])


@pytest.mark.parametrize(
    ("settings", "first"),
    [
        (["num_warmup = 5", "save_warmup = true", "thin = 2"], 3),
        (["num_warmup = 4 (Default)", "save_warmup = 1"], 4),
        (["num_warmup = 4", "save_warmup = false (Default)"], 0),
        (["num_warmup = 4", "save_warmup = 1", "algorithm = fixed_param"], 0),
        (["method = variational"], 1),
    ],
)
def test_cmdstan_draws_only(tmp_path, settings, first):
    (tmp_path / "chain.csv").write_text(cmdstan_file(settings, 7))
    fit = rf.load([tmp_path / "chain.csv"] * 2)
    assert list(fit.draws) == ["m", "z.real", "t:1"]
    assert fit.draws["z.real"].tolist() == list(range(first, 7)) * 2
    assert fit.draws["m"][0].tolist() == [[11, 12], [21, 22]]
    assert fit.summary().loc["m[1,2]", "mean"] == pytest.approx(12)


def test_load_keeps_values_that_are_not_finite(tmp_path):
    (tmp_path / "a.csv").write_text("a,b,c,d\nNaN,inf,+inf,-INF\n")
    expected = [[np.nan, np.inf, np.inf, -np.inf]]
    np.testing.assert_array_equal(rf.load(tmp_path / "a.csv").points, expected)


PIECES = [*'0123,,;;\t \n\n\r""#.-e\'', "1.5", "1,5", "a", "nan", "lp__", "weight__", "é", "²"]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join) | st.binary(max_size=40))
@settings(
    max_examples=300, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
@pytest.mark.filterwarnings("ignore::radonflow.InputWarning")
def test_any_bytes_give_a_table_or_a_message_that_names_the_file(read, content):
    try:
        table = read(content)
    except ValueError as error:
        assert "draws.csv" in str(error)
    else:
        assert table.values.size > 0
        assert np.isfinite(table.values).all()
