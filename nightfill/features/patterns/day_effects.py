"""A Gaussian process that splits a group's daily sales into what recurs and what drifts.

    log(sold / expected) = weekday + day of month + events + weather + year + drift + noise

Each term is a kernel over the days. How much each matters is learned from the groups themselves,
so a shop without a pay-day effect or a yearly season gets none.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve, lapack, toeplitz

from nightfill.core.arrays import Floats, Ints
from nightfill.history.days import Days
from nightfill.history.windows import ratio

Kernels = Mapping[str, Floats]

PRIOR_DEVIATION = {
    "weekday": 0.15,
    "month_day": 0.02,
    "event": 0.15,
    "around_event": 0.05,
    "weather": 0.02,
    "season": 0.08,
    "week_of_year": 0.03,
    "trend": 0.15,
    "drift": 0.15,
    "wobble": 0.03,
    "day": 0.03,
}
"""The prior standard deviation of each term, in log units. The data then refines it."""
PASSING = ("trend", "drift", "wobble", "day")
"""The terms that say nothing of days to come beyond what a series' level already does."""
YEAR_DAYS = 365.25
LEARNING_ROUNDS = 3  # Each inverts a matrix of days by days for every group.
DAYS_TO_TELL_A_MONTH = 120  # Each day of the month must have come about four times.
DAYS_TO_TELL_A_SEASON = 380  # Until a year has come round again, a season looks like drift.
WEEKLY_SHARE = 0.7
"""An event that recurs after a week this often gets no run-up: the weekday term covers that."""


@dataclass(frozen=True)
class DailyRatios:
    """The days on which a group was seen, its log ratio on each, and that figure's variance."""

    day: Ints
    log_ratio: Floats
    variance: Floats

    @classmethod
    def of(cls, sold: Floats, expected: Floats) -> "DailyRatios":
        """Return the evidence in counts."""
        day = np.flatnonzero(expected > 1e-2)
        sold, expected = sold[day], expected[day]
        scale = (sold.sum() + 1) / (expected.sum() + 1)
        expected = expected * scale
        damped = damped_log_ratio(sold, expected)
        return cls(day, np.maximum(damped, -2) + np.log(scale), 1 / expected)


def damped_log_ratio(sold: Floats, expected: Floats) -> Floats:
    """Return log(sold / expected). Small counts enter linearly, as a logarithm would bias."""
    return ratio(np.log((sold + 2) / (expected + 2)) * (expected + 2), expected, 0)


def time_kernels(days: Days) -> Kernels:
    """Return the kernels that are the same in every region."""
    gap, month_day = np.arange(len(days)), days.dates.day.to_numpy()
    month_gap = abs(np.subtract.outer(np.arange(32), np.arange(32)))
    by_month_day = 0.8 * _bell(np.minimum(month_gap, 31 - month_gap), 2.5) + 0.2 * (month_gap == 0)
    by_gap = {
        "weekday": (gap % 7 == 0) - 1 / 7,
        "drift": 4 + np.exp(-gap / 365),
        "wobble": np.exp(-gap / 7),
        "day": gap == 0,
    }
    if days.past >= DAYS_TO_TELL_A_SEASON:
        chord = np.sin(np.pi * gap / YEAR_DAYS) * YEAR_DAYS / np.pi
        by_gap |= {"season": _bell(chord, 25), "week_of_year": _bell(chord, 4)}
    kernels = {name: toeplitz(row.astype(float)) for name, row in by_gap.items()}
    years = (gap - days.past / 2) / YEAR_DAYS
    kernels["trend"] = np.outer(years, years)
    if days.past > DAYS_TO_TELL_A_MONTH:
        kernels["month_day"] = by_month_day[np.ix_(month_day, month_day)]
    return kernels


def region_kernels(events: Floats, weather: Mapping[str, Floats]) -> Kernels:
    """Return the kernels of one region's events (day by name) and weather (by day)."""
    kernels: dict[str, Floats] = {}
    if events.any():
        weekly = (events[7:] * events[:-7]).sum(axis=0) > WEEKLY_SHARE * events.sum(axis=0)
        frame = pd.DataFrame(_with_any(events[:, ~weekly]))
        events = _with_any(events)
        run_up = frame[::-1].rolling(7, min_periods=1).max()[::-1] - frame
        aftermath = frame.rolling(7, min_periods=1).max() - frame
        next_to = (frame.shift(by, fill_value=0) for by in (-2, -1, 1))
        around = np.hstack([*next_to, 0.7 * run_up, 0.5 * aftermath])
        kernels |= {"event": events @ events.T, "around_event": around @ around.T}
    if weather:
        unusual = np.column_stack([_standardised_anomaly(values) for values in weather.values()])
        kernels["weather"] = unusual @ unusual.T
    return kernels


def learn_variances(
    groups: Sequence[tuple[DailyRatios, Kernels]], shrink: float
) -> dict[str, float]:
    """Return each term's variance, by MacKay's fixed point on the groups' marginal likelihood.

        v <- (v² a'Ka + prior) / (v trace(C⁻¹K) + 1),  with C the covariance and a = C⁻¹y

    `shrink` scales the priors' deviations.
    """
    prior = {name: (shrink * deviation) ** 2 for name, deviation in PRIOR_DEVIATION.items()}
    seen = [
        (evidence, {name: _among(kernel, evidence.day) for name, kernel in kernels.items()})
        for evidence, kernels in groups
    ]
    variances = prior
    for _ in range(LEARNING_ROUNDS):
        explained, freedom = dict(prior), dict.fromkeys(prior, 1.0)
        for evidence, kernels in seen:
            covariance = combine(kernels, variances) + np.diag(evidence.variance)
            lower = lapack.dpotri(cho_factor(covariance, lower=True)[0], lower=True)[0]
            inverse = np.tril(lower) + np.tril(lower, -1).T
            weights = inverse @ evidence.log_ratio
            for name, kernel in kernels.items():
                explained[name] += variances[name] ** 2 * (weights @ kernel @ weights)
                freedom[name] += variances[name] * np.vdot(inverse, kernel)
        variances = {name: explained[name] / freedom[name] for name in prior}
    return variances


def combine(kernels: Kernels, variances: Mapping[str, float]) -> Floats:
    """Return the covariance of the sum of the terms that `variances` names."""
    total = np.zeros_like(kernels["day"])
    for name in sorted(variances.keys() & kernels.keys()):
        total += variances[name] * kernels[name]
    return total


def posterior(evidence: DailyRatios, recurring: Floats, passing: Floats) -> Floats:
    """Return the recurring and the passing part of a group's log ratio, on every day."""
    covariance = _among(recurring + passing, evidence.day) + np.diag(evidence.variance)
    weights = np.zeros(len(recurring))
    weights[evidence.day] = cho_solve(cho_factor(covariance), evidence.log_ratio)
    return np.array([recurring @ weights, passing @ weights])


def _among(kernel: Floats, day: Ints) -> Floats:
    return kernel[day].take(day, axis=1)


def _bell(distance: Floats | Ints, width: float) -> Floats:
    # The floor keeps out subnormal numbers, on which arithmetic is a hundred times slower.
    return np.asarray(np.exp(-0.5 * np.square(distance / width).clip(max=60)))


def _with_any(events: Floats) -> Floats:
    """Add a column for all events, so that one never seen before is somewhat like the others."""
    return np.column_stack([events, 0.5 * events.max(axis=1, initial=0)])


def _standardised_anomaly(values: Floats) -> Floats:
    """Return how far each day is from the four weeks before it, and 0 where that is unknown."""
    daily = pd.Series(values, dtype=float)
    anomaly = daily - daily.rolling(28, min_periods=1).mean()
    return np.asarray((anomaly / (anomaly.std() + 1e-6)).clip(-3, 3).fillna(0))
