"""What CmdStan's CSV files add to a plain table: settings in comments, and diagnostic columns."""

import json
import re
from pathlib import Path

import numpy as np

from radonflow._arguments import Array
from radonflow._files.storage import replacing
from radonflow._labels import dotted, split_label
from radonflow._table import Table

# brms needs NUTS's diagnostics, and cmdstanr reads neither them nor lp__ from a fixed_param run.
# cmdstanpy 1 then needs the lines on adaptation, and refuses num_warmup = 0.
_DIAGNOSTICS = {
    "accept_stat__": np.nan,
    "stepsize__": np.nan,
    "treedepth__": 0,
    "n_leapfrog__": 0,
    "divergent__": 0,
    "energy__": np.nan,
}
ADAPTATION = """\
# Adaptation terminated
# Step size = 1
# No free parameters for unit metric
"""
_SETTINGS = """\
# stan_version_major = 2
# stan_version_minor = 33
# stan_version_patch = 0
# model = radonflow
# method = sample
#   sample
#     num_samples = {rows}
#     num_warmup = 1
#     save_warmup = 0
#     thin = 1
#     adapt
#       engaged = 0
#     algorithm = radonflow
#       max_depth = 10
#       metric = unit_e
# id = 1
"""
TIMES = """\
#
#  Elapsed Time: 0 seconds (Warm-up)
#                0 seconds (Sampling)
#                0 seconds (Total)
#
""".replace("#\n", "# \n")


def rows_before_draws(preamble: str) -> int:
    """Saved warm-up and ADVI's mean come before the draws."""
    settings = dict(re.findall(r"#\s*(\w+)\s*=\s*(\w+)", preamble))
    if "stan_version_major" not in settings:
        return 0
    if settings.get("method") == "variational":
        return 1
    if (
        settings.get("save_warmup") not in ("1", "true")
        or "fixed_param" in preamble.lower().split()
    ):
        return 0
    warm_up = settings.get("num_warmup", settings.get("warmup", "0"))  # the second is RStan's
    return -(-int(warm_up) // max(1, int(settings.get("thin", "1"))))


def write_config(csv: Path, rows: int) -> None:
    """cmdstanpy 2 takes the settings from a JSON file beside the draws, and not from comments."""
    sample = {"num_samples": rows, "num_warmup": 0, "algorithm": {"value": "fixed_param"}}
    config = {
        "stan_major_version": "2",
        "stan_minor_version": "33",
        "stan_patch_version": "0",
        "model_name": "radonflow",
        "method": {"value": "sample", "sample": sample},
        "id": 1,
        "output": {"file": csv.name},
    }
    with replacing(csv.with_name(f"{csv.stem}_config.json")) as scratch:
        scratch.write_text(json.dumps(config, indent=2))


def as_cmdstan(table: Table) -> tuple[str, list[str], Array]:
    """The opening comments, the header and the rows. Arrays are 1-based, first index fastest."""
    entries = [split_label(label) for label in table.labels]
    first_seen = {name: j for j, (name, _) in reversed(list(enumerate(entries)))}

    def place(j: int) -> tuple[int, tuple[int, ...]]:
        name, index = entries[j]
        partner = name.removesuffix(".imag") + ".real"  # the parts of a complex number alternate
        return first_seen.get(partner, first_seen[name]), index[::-1]

    order = sorted(range(len(entries)), key=place)
    shift = 1 - table.first_index
    names = [dotted(entries[j][0], [i + shift for i in entries[j][1]]) for j in order]
    if unfit := [name for name in names if re.search('[,"\n]', name)]:
        raise ValueError(f"CmdStan's layout cannot hold the name '{unfit[0]}'")
    known = table.annotations.log_density
    log_density = np.zeros(len(table.values)) if known is None else known
    diagnostics = np.tile(list(_DIAGNOSTICS.values()), (len(log_density), 1))
    rows = np.column_stack([log_density, diagnostics, table.values[:, order]])
    return _SETTINGS.format(rows=len(rows)), ["lp__", *_DIAGNOSTICS, *names], rows
