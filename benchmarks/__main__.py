"""Times the main calls through Python, C++ and the command line, beside its fastest peer.

Run it under `taskset -c 0` to give both sides one core, and with --cpu if the machine is busy.
"""

import argparse
import importlib
import re
import statistics
import time
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np

from benchmarks import harness
from benchmarks.harness import (
    CASES,
    CORES,
    TABLES,
    duration,
    native_seconds,
    print_header,
    print_row,
    timed,
)

TOPICS = [
    "sampling",
    "flows",
    "measures",
    "transport",
    "radon",
    "compression",
    "compression_quality",
    "designs",
    "files",
    "models",
    "workflows",
    "long_runs",
    "commands",
    "growth",
]
LARGE_SECONDS = 0.01  # on one thread


@dataclass
class Timing:
    function: str
    size: str
    python: float
    one_thread: float | None = None
    native: float | None = None
    peer: str = ""
    peer_seconds: float | None = None
    quality: str = ""

    @property
    def speed_up(self):
        return self.peer_seconds and self.peer_seconds / self.python

    @property
    def thread_gain(self):
        return self.one_thread and self.one_thread / self.python


def measure(function, size, case, options):
    time.sleep(0.12)  # until the threads of the last peer stop spinning
    seconds, value = timed(case.ours)
    timing = Timing(function, size, seconds)
    if case.takes_threads and CORES > 1:
        timing.one_thread = timed(partial(case.ours, threads=1))[0]
    if case.native and options.native:
        timing.native = native_seconds(*case.native)
    values = [value]
    if case.peers and not options.alone:
        peers = {name: timed(peer) for name, peer in case.peers.items()}
        timing.peer = min(peers, key=lambda name: peers[name][0])
        timing.peer_seconds = peers[timing.peer][0]
        values.append(peers[timing.peer][1])
        for _, theirs in peers.values() if case.agree else ():
            np.testing.assert_allclose(value, theirs, 0, case.agree * np.max(np.abs(value)))
    if case.describe:
        timing.quality = " against ".join(map(case.describe, values))
    return timing


def print_timings(timings):
    columns = (
        "Function",
        "Size",
        "Python",
        "One thread",
        "C++",
        "Fastest peer",
        "Speed-up",
        "Quality",
    )
    for count, t in enumerate(timings):
        if count == 0:
            print_header(*columns)
        times = [duration(s) if s else "" for s in (t.python, t.one_thread, t.native)]
        peer = [f"{t.peer}, {duration(t.peer_seconds)}", span([t.speed_up])] if t.peer else ["", ""]
        print_row(f"`{t.function}`", t.size, *times, *peer, t.quality)
        yield t


def span(ratios):
    texts = [f"{ratio:,.{1 if ratio < 9.95 else 0}f}" for ratio in sorted(filter(None, ratios))]
    return " to ".join(dict.fromkeys(texts[:1] + texts[-1:])) + "×" if texts else ""


def print_summary(timings):
    print("\n## Summary")
    print_header(
        "Function", "Cases", "Peers", "Speed-up", "Median", "Threads, large", "Python ÷ C++"
    )
    for function, group in groupby(timings, lambda t: t.function):
        group = list(group)
        speed_ups = [t.speed_up for t in group if t.peer]
        print_row(
            f"`{function}`",
            len(group),
            ", ".join(dict.fromkeys(t.peer.split(" (")[0] for t in group if t.peer)),
            span(speed_ups),
            span(speed_ups and [statistics.median(speed_ups)]),
            span(t.thread_gain for t in group if (t.one_thread or 0) > LARGE_SECONDS),
            span(t.python / t.native for t in group if t.native),
        )
    if speed_ups := [t.speed_up for t in timings if t.peer]:
        median = span([statistics.median(speed_ups)])
        print(f"\nOver {len(speed_ups)} cases, the median speed-up is {median}.")
    print("\n## Slower than a peer, or on all threads than on one")
    # Rounded as they are printed.
    short = [t for t in timings if t.peer and round(t.speed_up, 1) < 1]
    short += [t for t in timings if t not in short and round(t.thread_gain or 1, 1) < 1]
    list(print_timings(sorted(short, key=lambda t: t.speed_up or 0)))


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", default=TOPICS, help=", ".join(TOPICS))
    parser.add_argument("--match", default="", help="a pattern for 'FUNCTION SIZE' or 'table NAME'")
    parser.add_argument("--native", help="the program built from native.cpp, to time C++")
    parser.add_argument("--alone", action="store_true", help="skip the peers")
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, not wall time")
    options = parser.parse_args()
    if options.cpu:
        harness.clock = harness.cpu_seconds
    harness.native_program = options.native
    is_wanted = re.compile(options.match).search
    timings = []
    for topic in options.topics:
        module = importlib.import_module(f"benchmarks.{topic}").__name__
        print(f"\n## {topic}")
        timings += print_timings(
            measure(function, size, make(), options)
            for owner, function, size, make in CASES
            if owner == module and is_wanted(f"{function} {size}")
        )
        for owner, name, show in TABLES:
            if owner == module and is_wanted(f"table {name}"):
                show()
    if timings:
        print_summary(timings)


if __name__ == "__main__":
    main()
