"""Imports and includes run one way, and all that users can reach explains itself."""

import ast
import inspect
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import radonflow as rf
from radonflow.cli import main

PACKAGE = Path(rf.__file__).parent
# A module may import those of its own layer and of the layers below it.
LAYERS = [
    "__main__ bilby cli",
    "__init__",
    "_compare _compress _measures _sample _study _transport _uniformity radon",
    "_designs _diagnosis _init _inputs _laws _run _weighted",
    "_batch_checkpoints _checkpoints _executor _methods _models _result targets"
    " _pair_flows _radon_flows",
    "_arviz _files _plot _target _trajectory",
    "_accuracy _annotations _arguments _columns _estimate _labels _table _ticks",
    "_core",
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer.split()}
FILES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imports_of(path):
    """Those within functions and for type checkers too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "imports are absolute"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for package, *parts in ((prefix + alias.name).split(".") for alias in node.names):
                if package == "radonflow":
                    candidates = (".".join(parts[:k]) for k in range(len(parts), 0, -1))
                    yield next((m for m in candidates if m in (*FILES, "_core")), "__init__")


def test_imports_run_one_way():
    imports = {module: set(imports_of(path)) for module, path in FILES.items()}
    assert {"_core", "_plot"} <= imports["_result"]
    upward = [
        (module, other)
        for module, others in imports.items()
        for other in others
        if DEPTH[other.split(".")[0]] < DEPTH[module.split(".")[0]]
    ]
    assert upward == []
    TopologicalSorter(imports).prepare()  # raises for a cycle


# A folder may include those on later lines. Each is followed by the public headers that it owns.
FOLDERS = [
    {"quantize": "quantize thin", "radon": "radon"},
    {"sampler": "sample", "measures": "compare discrepancy measures study"},
    {"importance": ""},
    {"search": "", "solvers": "solver"},
    {"adaptation": ""},
    {"estimates": "mean_estimate tables", "maps": "", "mcmc": ""},
    {"transport": "transport"},
    {
        "balancing": "",
        "flows": "pair_flows radon_flows",
        "targets": "likelihood stan targets",
        "uniformity": "uniformity",
    },
    {"core": "flow pair_sums target"},
    {"backend": "execution plane_rotation random slices split_mix"},
    {"base": "archive arrays estimate kernel particles"},
]
BACK_END = """buffer elementwise inner_loops kernel_rows median pairs panels products rows
    slice_sums sort threads"""


def includes():
    """Each including file with its folder, and the file that it includes with that one's folder."""
    root = Path(__file__).parents[2]
    owner = {h: name for row in FOLDERS for name, headers in row.items() for h in headers.split()}
    files = {path: path.relative_to(root).parts[1] for path in (root / "src").rglob("*.?pp")}
    public = set((root / "include/radonflow").iterdir()) - {
        root / "include/radonflow/radonflow.hpp"
    }
    for path, folder in (files | {path: owner[path.stem] for path in public}).items():
        for included in map(Path, re.findall(r'#include "(.*)"', path.read_text("utf-8"))):
            place = included.parts[0]
            yield (
                path.name,
                folder,
                included,
                owner[included.stem] if place == "radonflow" else place,
            )


def test_includes_run_one_way_also_through_public_headers():
    depth = {name: depth for depth, row in enumerate(FOLDERS) for name in row}
    assert ("sample.hpp", "sampler", Path("radonflow/solver.hpp"), "solvers") in includes()
    upward = [(file, str(h)) for file, a, h, b in includes() if a != b and depth[b] <= depth[a]]
    assert upward == []


def test_other_folders_use_only_the_back_ends_interface():
    used = {h.stem for _, a, h, _ in includes() if a != "backend" == h.parts[0]}
    assert used == set(BACK_END.split())


def public_objects():
    for module in (rf, rf.radon, rf.targets):
        for name in module.__all__:
            yield name, (item := getattr(module, name))
            if inspect.isclass(item) and item.__module__ != "radonflow._core":
                for key, member in vars(item).items():
                    is_code = inspect.isfunction(member) or isinstance(
                        member, property | classmethod
                    )
                    if is_code and not key.startswith("_"):
                        yield f"{name}.{key}", getattr(item, key)


def test_every_public_name_has_a_docstring():
    # A dataclass or a named tuple without one is given its signature.
    texts = {name: inspect.getdoc(item) or f"{name}(" for name, item in public_objects()}
    assert [name for name, text in texts.items() if text.startswith(f"{name}(")] == []


@pytest.mark.parametrize("command", main.commands)
def test_every_option_has_help(command):
    options = [option for option in main.commands[command].params if hasattr(option, "is_flag")]
    assert len(options) > 5
    assert [option.name for option in options if not (option.help or "")[:1].isupper()] == []
