from typing import NamedTuple


class Estimate(NamedTuple):
    """A number that was found with some randomness, and its standard error."""

    value: float
    standard_error: float
