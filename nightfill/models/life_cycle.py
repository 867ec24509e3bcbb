"""Life-cycle scenarios, or courses: over the next year demand may end, fade, last or grow.

A course is a multiple of the forecast that halves at a fixed pace. Each series has a probability
for each course, which `obsolescence` learns from the shop's own past.
"""

from functools import cache

import numpy as np

from nightfill.core.arrays import Floats, Ints

YEAR_DAYS = 364
# The half-life in days, the multiple, and the probability in a shop that has shown nothing yet.
_COURSES = np.array([
    (5, 1, 0.02), (17, 1, 0.03), (42, 1, 0.05), (104, 1, 0.1), (280, 1, 0.2),
    (1e9, 1, 0.45),
    (1e9, 1.6, 0.11), (1e9, 3, 0.03), (1e9, 8, 0.008), (1e9, 30, 0.002),
])  # fmt: skip
HALF_LIFE_DAYS, MULTIPLES, PRIOR = _COURSES.T
STEADY = ((HALF_LIFE_DAYS > 1e6) & (MULTIPLES == 1)).astype(float)
"""The probabilities of a demand that is sure to last."""
LEVEL_DEVIATION = 0.35
"""The relative deviation of demand around its course. It closes the gaps between the courses."""
_SHARES = np.r_[0, np.geomspace(0.005, 100, 48)]
_NOISES = LEVEL_DEVIATION**2 * np.geomspace(1, 200, 64)


def shares_of_forecast(days: Ints | int) -> Floats:
    """Return the demand that each course brings in the first `days`, over the forecast's."""
    decay = np.log(2) * np.asarray(days)[..., None] / HALF_LIFE_DAYS
    return np.asarray(-np.expm1(-decay) / decay * MULTIPLES)


def share_distribution(courses: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """Return series by point: a year's demand over the forecast's, and the chance of no more.

    `noise` is the variance of that share that comes from chance alone. Within a course the share
    has a gamma distribution.
    """
    nearest = np.searchsorted(_NOISES, LEVEL_DEVIATION**2 + noise).clip(max=len(_NOISES) - 1)
    chances = np.zeros((len(courses), len(_SHARES)))
    for course, within in enumerate(_chances_by_course()):
        chances += courses[:, course, None] * within[nearest]
    return np.broadcast_to(_SHARES, chances.shape), chances


@cache
def _chances_by_course() -> Floats:
    """Return course by noise by share."""
    from scipy.special import gammainc

    shape, mean = 1 / _NOISES[:, None], shares_of_forecast(YEAR_DAYS)[:, None, None]
    return np.asarray(gammainc(shape, shape * _SHARES / mean))
