# `make demo` and `make test` set up all that they need in .venv and build/.

PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

CXX_FILES = $(shell git ls-files '*.cpp' '*.hpp')

.PHONY: demo test test-slow lint format build clean

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'pip>=25.1'
	$(BIN)/pip install --quiet --group build --group test --group lint
	touch $@

build: .venv/installed
	$(BIN)/pip install --quiet --no-build-isolation --editable . \
	  -C build-dir=build -C cmake.define.RADONFLOW_TESTS=$(CXX_TESTS)

CXX_TESTS = OFF
test lint: CXX_TESTS = ON

demo: build
	$(BIN)/python examples/eight_schools.py

test: build
	$(BIN)/ctest --test-dir build --output-on-failure
	$(BIN)/pytest -q -m 'not slow'

clean:
	rm -rf .venv build build-*
