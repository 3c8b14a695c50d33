"""Runs the examples of the manual. As a program, it refreshes the tutorials' pictures and output.

A page's blocks run in order, in one folder:

- A block whose first line is a comment with a file's name, such as `// model.stan`, is saved.
- Python blocks share their variables.
- A shell block runs if it has a `radonflow` command.
- A C++ block with a `main` is a program. The others of a page form the body of one.
- An `output` block shows what the block before it printed.
"""

import contextlib
import io
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

from radonflow import _core
from radonflow._models.cmdstan import find_cmdstan

ROOT = Path(__file__).resolve().parents[2]
TUTORIALS = [
    ROOT / f"docs/tutorials/{name}.md" for name in ("stan", "thinning", "comparing", "likelihood")
]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n", re.MULTILINE | re.DOTALL)
STYLE = {
    "axes.prop_cycle": plt.cycler(color=["#1f5fa8", "#d9771e", "#3d8f5f"]),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "legend.frameon": False,
    "xtick.minor.size": 0,
    "ytick.minor.size": 0,
}


def blocks(page, *languages):
    found = BLOCK.findall(page.read_text("utf-8"))
    return [code for language, code in found if language in languages]


def run(page):
    """Runs a page in the working folder. Gives its variables, and its text with fresh output."""
    variables, printed = {}, ""

    def run_block(block):
        nonlocal printed
        language, code = block.groups()
        if language == "output":
            return f"```output\n{printed}```\n"
        if named := re.match(r"(?://|#) (\w+\.\w+)\n", code):
            Path(named[1]).write_text(code, "utf-8")
        elif language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as stream, plt.rc_context(STYLE):
                exec(compile(code, page.name, "exec"), variables)
            printed = stream.getvalue()
        elif language == "sh" and re.search(r"^radonflow ", code, re.MULTILINE):
            command = f'radonflow() {{ {shlex.quote(sys.executable)} -m radonflow "$@"; }}\n'
            printed = subprocess.check_output(["sh", "-ec", command + code], encoding="utf-8")
        return block[0]

    text = BLOCK.sub(run_block, page.read_text("utf-8"))
    plt.close("all")
    return variables, text


def cpp_programs(page):
    whole = [code for code in blocks(page, "cpp") if "int main(" in code]
    if parts := "".join(code for code in blocks(page, "cpp") if code not in whole):
        body = re.sub(r"(?m)^#include.*", "", parts)
        head = ["#include <iostream>", "#include <radonflow/radonflow.hpp>"]
        head += [*re.findall(r"(?m)^#include.*", parts), "namespace rf = radonflow;"]
        whole.append("\n".join([*head, "int main() {", body, "}"]))
    return whole


def run_cpp(code):
    """Builds against the library that the Python package loads, and the Eigen that pip gave it."""
    library = Path(_core.__file__).parent
    eigen = Path(sysconfig.get_path("purelib"), "cmeel.prefix/include/eigen3")
    Path("example.cpp").write_text(code, "utf-8")
    flags = [f"-I{ROOT / 'include'}", f"-I{eigen}", f"-L{library}", f"-Wl,-rpath,{library}"]
    subprocess.run(["c++", "-std=c++20", "example.cpp", *flags, "-lradonflow"], check=True)
    subprocess.run(["./a.out"], check=True)


def conda_compiler():
    """What activating a conda CmdStan would set, without which cmdstanpy cannot link a model."""
    compiler = next(find_cmdstan().parent.glob("*-conda-*-g++"), None)
    return {"CXX": str(compiler)} if compiler else {}


def refresh():
    os.environ.update(conda_compiler())
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for page in TUTORIALS:
            page.write_text(run(page)[1], "utf-8")
        for picture in Path().glob("*.png"):
            small = Image.open(picture).convert("RGB").quantize(128, dither=Image.Dither.NONE)
            small.save(TUTORIALS[0].with_name(picture.name), optimize=True)


if __name__ == "__main__":
    refresh()
