"""The manual's examples run, its links resolve, and its reference is that of the code."""

import dataclasses
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import manual
import numpy as np
import pytest
from manual import BLOCK, ROOT, TUTORIALS, blocks

import radonflow as rf
from radonflow.cli import main

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
REFERENCE = sorted((DOCS / "python").glob("*.md"))
MODELS = DOCS / "python/targets.md"
ELSEWHERE = [*TUTORIALS, MODELS, DOCS / "python/arviz.md"]  # their examples have their own tests

# Classes that users receive and do not construct, with the members that only the package uses.
RECEIVED = {
    rf.Bounds: [],
    rf.Comparison: [],
    rf.ConvergenceWarning: [],
    rf.Distance: [],
    rf.ErrorCurve: [],
    rf.Estimate: [],
    rf.InputWarning: [],
    rf.Kernel: [],
    rf.Result: ["columns", "table", "flat_frame"],
    rf.Run: ["keep"],
    rf.Study: [],
    rf.Trajectory: ["of_frames"],
    rf.Transport: [],
    rf.targets.Distribution: [],
}


def each(pages):
    return pytest.mark.parametrize("page", list(pages), ids=lambda page: page.stem)


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@each(page for page in PAGES if page not in ELSEWHERE and blocks(page, "python", "sh"))
def test_examples_run(page):
    manual.run(page)


@pytest.mark.slow
def test_the_examples_of_models_run():
    # In a process of their own, since later tests fork, which JAX does not survive.
    subprocess.run([sys.executable, "-c", "\n".join(blocks(MODELS, "python"))], check=True)


@pytest.mark.slow
@each(filter(manual.cpp_programs, PAGES))
def test_cpp_examples_run(page):
    for program in manual.cpp_programs(page):
        manual.run_cpp(program)


@pytest.mark.slow
def test_tutorials_show_what_they_say(monkeypatch):
    for name, value in manual.conda_compiler().items():
        monkeypatch.setenv(name, value)
    stan, thinning, comparing, ode = (manual.run(page)[0] for page in TUTORIALS)

    assert stan["fit"].converged
    assert np.mean(np.divide(thinning["plain"], thinning["thinned"])) > 3
    assert np.mean(np.divide(thinning["thinned"], thinning["placed"])) > 1.5
    assert comparing["verdict"]["worst_column"].ratio > 4
    ours = rf.compare("posterior.csv", comparing["nuts"], columns=comparing["parameters"])
    assert max(row.ratio for row in ours.values()) < 2
    assert comparing["ratios"]["radonflow"] < 0.5 < comparing["ratios"]["NUTS"] < 2
    log_z = {name: fit.log_evidence.value for name, fit in ode["fits"].items()}
    assert log_z["saturating"] > log_z["linear"] + 5
    assert abs(ode["peak"].value - ode["weekly_peak"](1.2, 0.5, 3.0)) < 0.5
    pictures = [
        {path.name for path in folder.glob("*.png")} for folder in (Path(), DOCS / "tutorials")
    ]
    assert pictures[0] == pictures[1]


@pytest.mark.slow
def test_brms_reads_our_draws(monkeypatch):
    """The tutorial, with real R. Its values are checked against Stan's NUTS on the same program."""
    import stanli

    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    facts = "fixef(fit)[, 1], mean(predicted), mean(log_posterior(fit)$Value), ndraws(fit)"
    code = [*blocks(DOCS / "tutorials/brms.md", "r"), f'write(c({facts}), "facts.txt", 1)']
    Path("tutorial.R").write_text("\n".join(code))
    subprocess.run([os.environ.get("RSCRIPT", "Rscript"), "tutorial.R"], check=True)
    *coefficients, predicted, log_density, count = np.loadtxt("facts.txt")

    nuts = stanli.Model("seizures.stan", "seizures.json").sample(refresh=0, samples=2000)
    expected = np.column_stack([nuts["b_Intercept"], nuts["b"]])
    np.testing.assert_array_less(abs(coefficients - expected.mean(0)), 0.15 * expected.std(0))
    assert log_density == pytest.approx(nuts["lp__"].mean(), abs=2)
    assert (predicted, count) == (pytest.approx(8.26, abs=0.1), 1024)


def links(page):
    """The file and anchor of each link or picture within the project."""
    found = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@each(PAGES)
def test_links_resolve(page):
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path)


def test_every_page_and_picture_is_linked():
    linked = {path for page in PAGES for path, _ in links(page)}
    assert {path for path in DOCS.rglob("*.*") if path.suffix in (".md", ".png")} <= linked


def public_objects():
    objects = {name: getattr(rf, name) for name in rf.__all__}
    for module in ("targets", "radon"):
        inner = objects.pop(module)
        objects |= {
            f"{module}.{name}": value
            for name, value in vars(inner).items()
            if name[0] != "_" and getattr(value, "__module__", "") == inner.__name__
        }
    return objects


def signature(function):
    """As the reference writes it: with no annotations, and no `self`."""
    if native := getattr(function.__init__, "__nb_signature__", None):
        ((text, _, defaults),) = native
        pairs = zip(re.findall(r"(\w+):", text), defaults, strict=True)
        return f"({', '.join(f'{name}={default!r}' for name, default in pairs)})"
    parameters = inspect.signature(function).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(plain))


def test_the_python_reference_has_every_signature():
    expected = {}
    for name, value in public_objects().items():
        if value not in RECEIVED:
            expected[name] = signature(value)
            continue
        for member, method in vars(value).items():
            if inspect.isfunction(method) and member[0] != "_" and member not in RECEIVED[value]:
                expected[f"{name}.{member}"] = signature(method)
    for member in ("draws", "unconstrain"):
        expected[f"Target.{member}"] = signature(getattr(rf.Target, member))

    text = "".join(code for page in REFERENCE for code in blocks(page, "text"))
    assert dict(re.findall(r"([\w.]+)(\(.*\))", re.sub(r"\n +", " ", text))) == expected


@pytest.mark.parametrize("kind", RECEIVED, ids=lambda kind: kind.__name__)
def test_the_python_reference_names_every_class_and_field(kind):
    fields = list(getattr(kind, "_fields", []))
    if dataclasses.is_dataclass(kind):
        fields = [field.name for field in dataclasses.fields(kind)]
    fields += [name for name, member in vars(kind).items() if isinstance(member, property)]
    text = "".join(map(prose, [*REFERENCE, DOCS / "files.md"]))
    names = [name for name in [kind.__name__, *fields] if name[0] != "_"]
    assert [name for name in names if f"`{name}`" not in text and name != "bandwidth"] == []


def test_the_command_line_reference_has_every_option():
    options = {
        spelling
        for command in [main, *main.commands.values()]
        for option in command.params
        for spelling in option.opts + option.secondary_opts
        if spelling[0] == "-"
    }
    named = set(re.findall(r"[` ](--?[a-z][a-z-]*)", prose(DOCS / "command-line.md")))
    assert named == options | {"--help"}


def test_the_cpp_reference_has_every_header():
    headers = re.findall(r'#include "(.*)"', (ROOT / "include/radonflow/radonflow.hpp").read_text())
    linked = {path.name for path, _ in links(DOCS / "cpp.md")}
    assert headers and {Path(header).name for header in headers} <= linked
