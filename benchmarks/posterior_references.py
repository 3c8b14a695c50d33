"""Makes a posterior's reference.json from a long run of nutpie, with short steps.

A folder's reference.stan, if it has one, is the same posterior in a form that is easier to sample.
Four chains can all miss a mode, so a posterior with several needs such a form too.
"""

import json
import re

import numpy as np

from benchmarks.posterior_samplers import Clock, nutpie_chains, parameters_of, target_of
from benchmarks.worth import TAIL_LEVELS, reference_from

ACCEPTANCE = 0.9
MOST_DRAWS, MOST_VALUES = 50_000, 6_000_000  # of each chain
BATCHES = 100
# What a run must meet to be trusted.
MOST_R_HAT, LEAST_EFFECTIVE, MOST_DIVERGENT_SHARE = 1.01, 1000, 2e-4


def long_run(folder, low_rank, seconds, seed=1000, acceptance=ACCEPTANCE):
    """Each parameter as (chains, draws, entries), and the share of transitions that diverged."""
    import stanli

    easier = folder / "reference.stan"
    program = (easier if easier.exists() else folder / "model.stan").read_text()
    if not easier.exists():
        program = re.split(r"^generated quantities\b", program, flags=re.MULTILINE)[0]
    model = stanli.bridgestan_model(stan_code=program, data=folder / "data.json")
    size = model.param_num(include_tp=True, include_gq=True)
    chains, _, divergences = nutpie_chains(
        program,
        folder / "data.json",
        seed,
        Clock(seconds),
        cores=4,  # so that all have come about as far when time runs out
        draws=min(MOST_DRAWS, MOST_VALUES // size),
        target_accept=acceptance,
        low_rank_modified_mass_matrix=low_rank,
    )
    chains = {name: chains[name] for name in parameters_of(target_of(folder)) if chains}
    transitions = max((4 * values.shape[1] for values in chains.values()), default=1)
    return chains, divergences / transitions


def _statistics(values):
    """Bounded functions that show the centre, the spread and each tail."""
    low, first, middle, third, high = np.quantile(values, [0.05, 0.25, 0.5, 0.75, 0.95], axis=0)
    return [values < middle, (first < values) & (values < third), values < low, values > high]


def _between_and_overall(statistic, groups):
    """The variance of the means of consecutive groups, and that of single draws."""
    groups = statistic[: len(statistic) // groups * groups].reshape(groups, -1, statistic.shape[1])
    return groups.mean(1).var(0, ddof=1) + 1e-300, statistic.var(0)


def reference_of(draws):
    """From each variable's draws (n, entries), in the order of their chains."""
    variables, errors = {}, []
    for name, values in draws.items():
        varies = np.ptp(values, axis=0) > 1e-12 * np.abs(values[0])
        spreads = [_between_and_overall(statistic, BATCHES) for statistic in _statistics(values)]
        with np.errstate(all="ignore"):
            own = np.array([between / overall / BATCHES for between, overall in spreads])
            figures = reference_from(values) | {
                "tails": np.quantile(values, TAIL_LEVELS, axis=0),
                "effective": np.where(varies, np.round(1 / own.max(0)), len(values)),
            }
        figures["sd"] *= varies
        errors.extend(own[:, varies].mean(0))
        variables[name] = {key: rounded(np.nan_to_num(x), 9) for key, x in figures.items()}
    return {"effective_draws": round(1 / np.mean(errors)), "variables": variables}


def doubt_about(chains, divergent_share, reference):
    """Why a long run cannot serve as a reference, or nothing."""
    least = min(
        min(figures["effective"], default=np.inf) for figures in reference["variables"].values()
    )
    columns = np.concatenate(np.concatenate(list(chains.values()), axis=2))
    columns = columns[:, np.ptp(columns, axis=0) > 1e-12 * np.abs(columns[0])]
    spreads = [_between_and_overall(statistic, 8) for statistic in _statistics(columns)]
    r_hat = max(np.sqrt(1 + between / (overall + 1e-300)).max() for between, overall in spreads)
    if r_hat > MOST_R_HAT or least < LEAST_EFFECTIVE or divergent_share > MOST_DIVERGENT_SHARE:
        return f"R-hat {r_hat:.3f}, least ESS {least:.0f}, {divergent_share:.2%} divergent"
    return ""


def rounded(values, digits=6):
    values = np.asarray(values)
    if values.dtype.kind == "i":
        return values.tolist()
    return np.vectorize(lambda value: float(f"{value:.{digits}g}"), "d")(values).tolist()


def write_json(path, content):
    path.write_text(json.dumps(content, separators=(",", ":")) + "\n")


def make_reference(folder, low_rank, seconds):
    """Writes one if the run can be trusted, and says how it went."""
    try:
        chains, divergent_share = long_run(folder, low_rank, seconds)
    except (ValueError, RuntimeError) as error:
        return f"no reference: {error}"
    if not chains or next(iter(chains.values())).shape[1] < LEAST_EFFECTIVE / 4:
        return "no reference: out of time"
    reference = reference_of({name: np.concatenate(values) for name, values in chains.items()})
    if doubt := doubt_about(chains, divergent_share, reference):
        return f"no reference: {doubt}"
    write_json(folder / "reference.json", reference)
    return f"a reference of {reference['effective_draws']:,} effective draws"
