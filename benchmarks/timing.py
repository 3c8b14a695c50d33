"""What every benchmark shares: a timer and a Markdown table."""

import time


def best_seconds(work, budget=0.3):
    """The fastest of as many calls as fit in `budget` seconds. A long call runs only once."""
    times = []
    while sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e-3)):
        if seconds >= scale:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def print_header(*columns):
    print()
    print_row(*columns)
    print("|" + "---|" * len(columns))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
