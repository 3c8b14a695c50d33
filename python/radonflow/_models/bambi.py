"""Bambi samples an intercept for centred predictors, but reports the plain one."""

from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from radonflow._arguments import Array
from radonflow._labels import unpack
from radonflow._models.adapter import ModelTarget
from radonflow._target import picklable

Shifts: TypeAlias = dict[str, tuple[list[str], Array]]  # an intercept's slopes and their centres


def intercept_shifts(model: Any) -> Shifts:
    shifts = {}
    for built in model.backend.distributional_components.values():
        intercept, slopes = built.component.intercept_term, built.component.common_terms.values()
        if model.center_predictors and intercept and slopes:
            centres = np.asarray(built.design_matrix_without_intercept).mean(axis=0)
            shifts[intercept.alias or intercept.name] = [s.alias or s.name for s in slopes], centres
    return shifts


@picklable
def with_shifts(target: ModelTarget, shifts: Shifts) -> ModelTarget:
    model = target.model

    def shifted(rows: Array, sign: int) -> Array:
        rows = np.array(rows)
        values = unpack(rows, model.parameters)  # views of the rows
        for name, (slopes, centres) in shifts.items():
            intercept = values[name]
            stacked = [values[k].reshape(len(rows), -1, intercept[0].size) for k in slopes]
            intercept += sign * (centres @ np.hstack(stacked)).reshape(intercept.shape)
        return rows

    return ModelTarget(
        replace(
            model,
            constrain=lambda points: shifted(model.constrain(points), -1),
            unconstrain=lambda values: model.unconstrain(shifted(values, 1)),
        )
    )
