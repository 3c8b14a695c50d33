"""Regenerates the tables and pictures of docs/talk.md.

python examples/talk --quick      # small sizes, under a minute
python examples/talk              # everything
python examples/talk rates blob   # some parts
"""

import argparse
import time
import warnings
from pathlib import Path

import flows
import quantization
import rates
from report import Report

import radonflow as rf

PARTS = {
    part.__name__: part
    for part in (
        quantization.slopes,
        quantization.settings,
        quantization.sliced,
        quantization.states,
        quantization.evaluation,
        rates.rates,
        flows.gaussian,
        flows.blob,
        flows.bandwidths,
        flows.convergence,
        flows.variance,
    )
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--quick", action="store_true", help="use small sizes and few steps")
    parser.add_argument("-o", "--output", type=Path, default=Path("talk"), help="a folder")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the table's points")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part called {', '.join(unknown)}")
    # The experiments take a fixed number of steps, and measure for themselves how far that gets.
    warnings.simplefilter("ignore", rf.ConvergenceWarning)
    report = Report(arguments.output, arguments.quick, arguments.cache)
    for name in arguments.parts or PARTS:
        start = time.perf_counter()
        PARTS[name](report)
        print(f"{name}: {time.perf_counter() - start:.1f} s\n", flush=True)


main()
