"""Finds CmdStan, and builds Stan programs into shared libraries that are kept in a cache."""

import fcntl
import hashlib
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from radonflow._files.storage import replacing

SHIM = Path(__file__).with_name("stan_shim")
OLDEST_VERSION = (2, 33)
LIBRARY_FLAGS = ["-c", "-w", "-fPIC", "-fvisibility=hidden"]
USES_SUNDIALS = re.compile(r"ode_(bdf|adams|adjoint)|\bdae(_tol)?\(|solver?_newton")
HOW_TO_INSTALL = (
    "Install it with `conda install -c conda-forge cmdstan`, or with `pip install cmdstanpy` and "
    "then `install_cmdstan`, or set CMDSTAN to its folder."
)


def find_cmdstan() -> Path:
    """$CMDSTAN, or else the conda environment's, or else the newest in ~/.cmdstan."""
    if named := os.environ.get("CMDSTAN"):
        candidates = [Path(named).expanduser()]
    else:
        prefixes = filter(None, [os.environ.get("CONDA_PREFIX"), sys.prefix])
        releases = sorted(Path.home().glob(".cmdstan/cmdstan-*"), key=_release_order, reverse=True)
        candidates = [Path(prefix, "bin", "cmdstan") for prefix in prefixes] + releases
    for folder in candidates:
        if (folder / "bin" / "stanc").is_file():
            return folder.resolve()
    problem = f"CMDSTAN is {named}, which has no bin/stanc" if named else "CmdStan was not found"
    raise FileNotFoundError(
        f"{problem}. {HOW_TO_INSTALL} Most models run without it after "
        "`pip install 'radonflow[stan]'`."
    )


def has_cmdstan() -> bool:
    try:
        find_cmdstan()
    except FileNotFoundError:
        return False
    return True


def _release_order(folder: Path) -> tuple[list[int], bool, str]:
    return (
        [int(part) for part in re.findall(r"\d+", folder.name)[:3]],
        "-rc" not in folder.name,
        folder.name,
    )


def translate(program: Path, stanc_flags: Sequence[str] = ()) -> str:
    """The C++ for a Stan program. It stands for the source, its includes and Stan's version."""
    program.stat()  # so that a missing file raises the usual error
    toolchain = _Toolchain(find_cmdstan())
    stanc = toolchain.cmdstan / "bin" / "stanc"
    # Relative paths keep the code, and so its place in the cache, the same in any folder.
    options = ["--name=radonflow_model", "--include-paths=.", "--print-cpp", f"--o={os.devnull}"]
    done = subprocess.run(
        [stanc, *options, *toolchain.commands["stanc"], *stanc_flags, f"./{program.name}"],
        cwd=program.parent,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode != 0:
        raise ValueError(done.stderr.strip())
    version = re.search(r"stanc v(\d+)\.(\d+)", done.stdout)
    if version and tuple(map(int, version.groups())) < OLDEST_VERSION:
        raise ValueError(f"{stanc} is older than Stan 2.33. {HOW_TO_INSTALL}")
    sys.stderr.write(done.stderr)
    return done.stdout


def build_library(code: str) -> Path:
    """The shared library for what `translate` gave, compiled unless the cache has it."""
    return _Toolchain(find_cmdstan()).library(code)


class _Toolchain:
    def __init__(self, cmdstan: Path) -> None:
        self.cmdstan = cmdstan
        self.environment = dict(os.environ)
        # A conda environment that is not activated has make and a compiler, but not on the path.
        self.environment["PATH"] = f"{os.environ.get('PATH', os.defpath)}:{cmdstan.parent}"
        conda_compiler = next(cmdstan.parent.glob("*-conda-*-g++"), None)
        if conda_compiler and not shutil.which("g++"):
            self.environment.setdefault("CXX", str(conda_compiler))

        files = [cmdstan / "makefile", cmdstan / "make/local", SHIM / "flags.mk", SHIM / "data.cpp"]
        key = _digest(
            str(cmdstan),
            platform.machine(),
            *LIBRARY_FLAGS,
            *(
                os.environ.get(name, "")
                for name in ("CXX", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LDLIBS")
            ),
            *(file.read_text(errors="replace") for file in files if file.exists()),
        )
        cache = os.environ.get("RADONFLOW_CACHE") or user_cache_path("radonflow")
        self.folder = Path(cache).resolve() / f"stan-{key}"

    def library(self, code: str) -> Path:
        def build(scratch: Path) -> Path:
            if sys.stderr.isatty():
                print("Compiling the Stan model, once.", file=sys.stderr)
            # The shim's base class has no virtual functions, so none can be final.
            header = re.sub(r"\bconst\s+final\s*\{", "const {", code)
            (scratch / "model.hpp").write_text(header, encoding="utf-8")
            parts = [self._compile(SHIM / "model.cpp", scratch, "-I", str(scratch))]
            parts.append(self._cached("data.o", self._build_data_reader))
            if USES_SUNDIALS.search(code):
                parts.append(self._cached("sundials.o", self._build_sundials))
            self._run(
                *self.commands["link"],
                *parts,
                *self.commands["libraries"],
                "-o",
                scratch / "model.so",
            )
            return scratch / "model.so"

        # dlopen reuses a path that it has seen, so the name must change with the model.
        return self._cached(
            f"model-{_digest(code, (SHIM / 'model.cpp').read_text('utf-8'))}.so", build
        )

    def _build_data_reader(self, scratch: Path) -> Path:
        return self._compile(SHIM / "data.cpp", scratch, "-O1")

    def _build_sundials(self, scratch: Path) -> Path:
        """CmdStan's own archives are not position-independent, as a shared library needs."""
        compiler = self.commands["compile_sundials"]
        self._run(*compiler, *LIBRARY_FLAGS, *self.commands["sundials"], cwd=scratch)
        self._run(compiler[0], "-r", "-nostdlib", *scratch.glob("*.o"), "-o", scratch / "all.o")
        return scratch / "all.o"

    def _compile(self, source: Path, scratch: Path, *flags: str) -> Path:
        output = scratch / f"{source.stem}.o"
        self._run(*self.commands["compile"], *LIBRARY_FLAGS, *flags, source, "-o", output)
        return output

    def _cached(self, name: str, build: Callable[[Path], Path]) -> Path:
        """Builds in a scratch folder and renames, so that no reader sees a part of a file."""
        path = self.folder / name
        if path.exists():
            return path
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # so that many workers compile once
            if not path.exists():
                with TemporaryDirectory(dir=self.folder) as scratch, replacing(path) as whole:
                    build(Path(scratch)).replace(whole)
        return path

    @cached_property
    def commands(self) -> dict[str, list[str]]:
        switched_off = ["STAN_THREADS=", "STAN_MPI=", "STAN_OPENCL=", "LDFLAGS_TBB=", "LDLIBS_TBB="]
        printed = self._run("make", "-s", "-f", SHIM / "flags.mk", "flags", *switched_off)
        return {
            words[0]: words[1:] for line in printed.splitlines() if (words := shlex.split(line))
        }

    def _run(self, *command: str | Path, cwd: Path | None = None) -> str:
        try:
            done = subprocess.run(
                command,
                cwd=cwd or self.cmdstan,
                env=self.environment,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
            )
        except FileNotFoundError:
            raise FileNotFoundError(f"Stan models need {command[0]}, which was not found") from None
        if done.returncode != 0:
            raise RuntimeError(
                f"{command[0]} could not build the Stan model:\n{done.stderr[-4000:]}"
            )
        return done.stdout


def _digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:20]
