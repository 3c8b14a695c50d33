"""The plug-in, found and run by the real bilby."""

import numpy as np
import pytest
from scipy import stats

pytestmark = pytest.mark.slow


def gap(parameters):
    return parameters | {"gap": parameters["b"] - parameters["a"]}


def below_a(reference, a):
    return {"minimum": 0, "maximum": a}


@pytest.fixture
def run(tmp_path):
    import bilby

    class Likelihood(bilby.Likelihood):
        calls = 0

        def log_likelihood(self, parameters):
            Likelihood.calls += 1
            return stats.norm._logpdf((parameters["a"] - parameters["mean"]) / 0.1) - np.log(0.1)

    def run(priors, **options):
        options = {"outdir": str(tmp_path), "n_particles": 256, "save": False} | options
        return bilby.run_sampler(Likelihood(), priors, sampler="radonflow", **options)

    run.likelihood = Likelihood
    return run


def test_constraints_and_fixed_values_hold_on_two_processes(run):
    from bilby.core import prior

    priors = {"a": prior.Uniform(0, 2), "b": prior.Uniform(0, 2), "gap": prior.Constraint(0, 9)}
    priors = prior.PriorDict(priors | {"mean": 0.5}, conversion_function=gap)
    result = run(priors, npool=2, seed=1, save="json")
    posterior = result.posterior
    assert len(posterior) == 256
    assert (posterior["b"] > posterior["a"]).all()
    assert abs(posterior["a"].mean() - (0.5 - 0.01 / 1.5)) < 0.01
    assert abs(result.log_evidence - np.log(0.75)) < 0.06  # the prior of a is (2 − a)/2
    expected = stats.norm.logpdf(posterior["a"], 0.5, 0.1)
    np.testing.assert_allclose(posterior["log_likelihood"], expected, atol=1e-9)
    assert result.meta_data["radonflow"]["status"] == "converged"


def test_conditional_priors_hold_and_a_second_run_resumes(run):
    from bilby.core import prior

    b = prior.ConditionalUniform(condition_func=below_a, minimum=0, maximum=2)
    priors = prior.ConditionalPriorDict({"b": b, "a": prior.Uniform(0, 2), "mean": 1.0})
    first = run(priors)
    assert abs(first.posterior["b"].mean() - 0.5) < 0.03
    assert abs(first.log_evidence - np.log(0.5)) < 0.06
    run.likelihood.calls = 0
    np.testing.assert_array_equal(run(priors).samples, first.samples)
    assert run.likelihood.calls < 200  # bilby times the likelihood first
