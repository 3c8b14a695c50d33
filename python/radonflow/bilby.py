"""The plug-in behind `bilby.run_sampler(..., sampler="radonflow")`."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from bilby.core.sampler.base_sampler import NestedSampler, signal_wrapper
from bilby.core.utils import random
from scipy.special import ndtr
from scipy.stats import norm

from radonflow._arguments import Array
from radonflow._checkpoints import recorded
from radonflow._models.from_likelihood import LikelihoodTarget
from radonflow._sample import sample
from radonflow._target import Target, picklable

MARGIN = 2**-53  # bilby's priors take levels, whose upper tail rounds to 1


@picklable
def _posterior(
    log_likelihood: Callable[[Array], float], rescale: Callable[[Array], Any], names: list[str]
) -> Target:
    def to_values(scores: Array) -> Array:
        levels = np.clip(ndtr(scores), MARGIN, 1 - MARGIN)
        # Conditional and joint priors keep state, and take one point at a time.
        return np.array([rescale(row) for row in levels], float).reshape(scores.shape)

    return LikelihoodTarget(log_likelihood, False, dict.fromkeys(names, ()), to_values)


class Radonflow(NestedSampler):  # type: ignore[misc]
    """Takes `n_particles`, `seed`, `max_gradients`, `batch` and `executor` as `sample` does.

    `npool` starts that many processes. With `resume`, it goes on from its checkpoint in `outdir`.
    """

    sampler_name = "radonflow"
    sampling_seed_key = "seed"
    default_kwargs: ClassVar[dict[str, Any]] = {
        "n_particles": None,
        "seed": None,
        "max_gradients": None,
        "batch": None,
        "executor": None,
        "resume": True,
    }

    @signal_wrapper  # type: ignore[untyped-decorator]
    def run_sampler(self) -> Any:
        # bilby stores the options with its result, and sends this object to the workers.
        options = self.kwargs | {"executor": self.kwargs.pop("executor")}
        self.result.sampler_kwargs = self.kwargs
        folder = Path(self.get_expected_outputs(self.outdir, self.label)[1][0])
        folder.mkdir(parents=True, exist_ok=True)
        checkpoint = folder / "checkpoint.npz"
        if not options.pop("resume"):
            checkpoint.unlink(missing_ok=True)
        if options["seed"] is None:
            options["seed"] = (
                recorded("seed", int(random.rng.integers(2**31)), checkpoint, True) or 0
            )

        keys = self.search_parameter_keys
        target = _posterior(self._zero_outside, self.prior_transform, keys)
        with ExitStack() as stack:
            if options["executor"] is None and (self.npool or 1) > 1:
                options["executor"] = stack.enter_context(ProcessPoolExecutor(self.npool))
            fit = sample(target, evidence=True, checkpoint=checkpoint, resume=True, **options)
        if fit.status == "interrupted":
            raise KeyboardInterrupt

        result, evidence = self.result, fit.log_evidence
        result.samples = np.column_stack([fit.draws[key] for key in keys])
        result.log_likelihood_evaluations = fit.annotations.log_density - norm.logpdf(
            fit.points
        ).sum(1)
        result.num_likelihood_evaluations = fit.n_gradients
        result.meta_data["radonflow"] = {"status": fit.status, "message": fit.message}
        # Constraints cut the prior, and bilby's evidence is for the prior that is left.
        log_factor = np.log(self.priors.normalize_constraint_factor(tuple(keys)))
        result.log_evidence = evidence.value + log_factor if evidence else np.nan
        result.log_evidence_err = evidence.standard_error if evidence else np.nan
        return result

    def _zero_outside(self, values: Array) -> float:
        """bilby marks a broken constraint by the lowest float."""
        value = float(self.log_likelihood(values))
        return -np.inf if value == np.finfo(float).min else value

    def write_current_state(self) -> None:
        """`sample` writes its checkpoint as the exit passes through it."""
