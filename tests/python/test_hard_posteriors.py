"""On posteriors that defeat most samplers, it converges and is right."""

import json
from pathlib import Path

import numpy as np
import pytest

import radonflow as rf

POSTERIORS = Path(__file__).parents[2] / "benchmarks/posteriors"
LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])[:, None]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["centred_schools", "horseshoe", "label_switching"])
def test_converged_means_right(name):
    folder = POSTERIORS / name
    target = rf.from_stan(folder / "model.stan", folder / "data.json")
    variables = json.loads((folder / "reference.json").read_text())["variables"]
    for seed in range(3):
        fit = rf.sample(target, seed=seed)
        assert fit.converged
        for variable, reference in variables.items():
            values = fit.draws[variable].reshape(1024, -1, order="F")
            below = (values < np.array(reference["quantiles"])[:, None]).mean(1)
            noise_of_independent_draws = np.sqrt(LEVELS * (1 - LEVELS) / 1024)
            assert np.all(abs(below - LEVELS) < 3 * noise_of_independent_draws), variable
            np.testing.assert_allclose(values.std(0), reference["sd"], rtol=0.15)
