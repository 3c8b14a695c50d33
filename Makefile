# Each target sets up what it needs in .venv and build/. It takes a C++20 compiler and Python 3.11+.

PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

CXX_FILES = $(shell git ls-files '*.cpp' '*.hpp')
CXX_TESTS = OFF

.PHONY: demo benchmark test test-slow manual lint style format build clean

demo: build
	.venv/bin/python examples/eight_schools.py

test: CXX_TESTS = ON
test: build .venv/has-test
	.venv/bin/ctest --test-dir build --output-on-failure
	.venv/bin/pytest -q -m 'not slow'

# Also needs CmdStan, mpiexec, and R with brms and cmdstanr: see .ci/run. bilby has a process of its own,
# since it imports pip, after which PyMC cannot import setuptools.
test-slow: build .venv/has-test .venv/has-test-slow
	.venv/bin/pytest -q -m slow --ignore tests/python/test_bilby.py
	.venv/bin/pytest -q tests/python/test_bilby.py

# Also needs CmdStan. Pick topics or cases as in `make benchmark ONLY='measures --match mmd'`.
benchmark: CXX_TESTS = ON
benchmark: build .venv/has-test-slow .venv/has-benchmark
	.venv/bin/cmake --build build --target native
	.venv/bin/python -m benchmarks --native build/native $(ONLY)

# Redraws the manual's pictures, and refreshes the output that it shows. Also needs CmdStan.
manual: build .venv/has-test-slow
	.venv/bin/python examples/readme_picture.py
	.venv/bin/python -m benchmarks.headline
	.venv/bin/python tests/python/manual.py

lint: style
	.ci/clang-tidy build

style: CXX_TESTS = ON
style: build .venv/has-lint
	clang-format --dry-run --Werror $(CXX_FILES)
	.venv/bin/ruff format --check .
	.venv/bin/ruff check .
	.venv/bin/python -m nanobind.stubgen -q -m radonflow._core -o python/radonflow/_core.pyi
	.venv/bin/mypy

format: .venv/has-lint
	clang-format -i $(CXX_FILES)
	.venv/bin/ruff format .

build: .venv/has-build
	.venv/bin/pip install --quiet --no-build-isolation --editable . \
	  -C build-dir=build -C cmake.define.RADONFLOW_TESTS=$(CXX_TESTS)

.venv/has-%: pyproject.toml .venv/bin/pip
	.venv/bin/pip install --quiet --group $*
	touch $@

.venv/bin/pip:
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet 'pip>=25.1'

clean:
	rm -rf .venv build
