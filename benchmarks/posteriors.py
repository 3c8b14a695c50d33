"""The default sampler beside nutpie or CmdStan's NUTS, on a folder of posteriors.

Each posterior is a folder with model.stan, data.json and, if its answer is known, reference.json,
as in benchmarks/posteriors. docs/benchmarks.md explains the columns.
"""

import argparse
import json
import warnings
from pathlib import Path

from benchmarks import posterior_cache
from benchmarks.harness import print_header
from benchmarks.posterior_references import make_reference
from benchmarks.posterior_report import COLUMNS, Row, show_totals, write_csv
from benchmarks.posterior_samplers import NUTPIE, SAMPLERS


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    names = {"nargs": "+", "metavar": "NAME", "default": []}
    add("folder", type=Path)
    add(
        "--only",
        **names,
        help="posteriors, in order: names, patterns such as 'radon*', or files of them",
    )
    add("--skip", **names, help="likewise")
    add("--seeds", type=int, default=5)
    add("--samplers", nargs="+", choices=SAMPLERS, default=["radonflow", *NUTPIE])
    add("--threads", type=int, default=1)
    add("--cap", type=float, default=60, help="CPU seconds after which a run is out of time")
    add("--cache", type=Path, help="a folder of runs' summaries, so that each is made once")
    add(
        "--rerun",
        nargs="*",
        choices=SAMPLERS,
        help="run these samplers afresh, and take the others only from the cache",
    )
    add("--csv", type=Path, help="also write the rows that `benchmarks.headline` draws")
    add(
        "--make-references",
        type=float,
        metavar="SECONDS",
        help="where there is no reference.json, try to write one by this long a run of nutpie",
    )
    return parser.parse_args()


def matching(folders, patterns):
    found = []
    for given in patterns:
        for pattern in Path(given).read_text().split() if Path(given).is_file() else [given]:
            found += [folder for folder in folders if folder.match(pattern)]
    return list(dict.fromkeys(found))


def runs_of(folder, sampler, options):
    cache, runs = posterior_cache.Cache(options.cache, options.threads), []
    for seed in range(options.seeds):
        run = cache.read(folder, sampler, seed)
        is_missing = not run or (run.status == "out of time" and run.cap < options.cap)
        if is_missing if options.rerun is None else sampler in options.rerun:
            run = posterior_cache.run(folder, sampler, seed, options.threads, options.cap)
            cache.write(run, folder, sampler, seed)
        runs += [run] if run else []
    return runs


def prefers_low_rank(runs):
    """By the least effective size for each second."""

    def speed(sampler):
        return max(
            ((run.least_ess or 0) / (run.cpu + 1e-9) for run in runs.get(sampler, [])), default=0
        )

    return speed("nutpie-low-rank") > speed("nutpie")


def main():
    options = parse_options()
    warnings.filterwarnings("ignore", category=FutureWarning, module="arviz")
    folders = [path.parent for path in sorted(options.folder.glob("*/model.stan"))]
    skipped = matching(folders, options.skip)
    folders = [f for f in matching(folders, options.only or ["*"]) if f not in skipped]
    if not folders:
        raise SystemExit(f"no posterior in {options.folder} is chosen")

    print_header(*COLUMNS)
    rows, remarks = {}, []
    for folder in folders:
        runs = {sampler: runs_of(folder, sampler, options) for sampler in options.samplers}
        path = folder / "reference.json"
        if options.make_references and not path.exists():
            task = (folder, prefers_low_rank(runs), options.make_references)
            remarks.append(f"{folder.name}: {posterior_cache.in_a_fork(make_reference, *task)}")
        reference = json.loads(path.read_text()) if path.exists() else None
        for sampler in filter(runs.get, runs):
            row = rows.setdefault(sampler, {})[folder.name] = Row(runs[sampler], reference)
            row.show(folder.name, sampler)
            for run in row.runs:
                run.variables = {}  # they are scored, and all posteriors' would fill the memory
    show_totals(rows)
    if options.csv:
        write_csv(rows, options.csv)
    print("", *remarks, sep="\n")


if __name__ == "__main__":
    main()
