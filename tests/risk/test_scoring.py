"""Scoring the risk against what happened."""

import numpy as np
import pandas as pd
import pytest

from nightfill.models.backorders.curves import ThresholdCurves
from nightfill.ordering.risk import scoring


def cases(count=20_000):
    random = np.random.default_rng(0)
    probability = random.beta(0.5, 3, count)
    cover = random.lognormal(-np.log(probability), 2)
    rows = pd.DataFrame({"probability": probability, "days_of_cover": cover})
    return rows, random.random(count) < probability


def test_only_a_stock_out_within_the_horizon_counts_and_only_a_horizon_that_has_ended():
    sold_out = np.tile([False, False, True, False], (3, 1))

    known, ran_out = scoring.ran_out(sold_out, np.array([2, 3, 5]))
    assert (list(known), list(ran_out[:2])) == ([True, True, False], [False, True])


def test_the_tallies_of_parts_give_the_scores_of_the_whole():
    rows, truth = cases()
    counts = scoring.NO_TALLY
    for part in (slice(0, 0), slice(0, 7_000), slice(7_000, None)):
        counts = counts.add(scoring.tally(rows[part], truth[part]), fill_value=0)

    scores = scoring.scores(counts)
    for name, score in {"risk": rows.probability, "days_of_cover": -rows.days_of_cover}.items():
        exact = ThresholdCurves.of(score.to_numpy(), truth)
        assert scores.auc[name] == pytest.approx(exact.auc, abs=1e-3)
        assert scores.average_precision[name] == pytest.approx(exact.average_precision, abs=2e-3)
    assert scores.brier["risk"] == pytest.approx(((rows.probability - truth) ** 2).mean())


def test_calibration_shows_a_risk_that_is_twice_too_low():
    rows, truth = cases()

    bins = scoring.calibration(scoring.tally(rows.assign(probability=rows.probability / 2), truth))
    assert bins.cases.sum() == len(rows)
    np.testing.assert_allclose(bins.observed, 2 * bins.predicted, rtol=0.25)


def test_without_a_stock_out_there_are_no_scores_and_a_case_without_a_probability_is_none():
    rows = pd.DataFrame({"probability": [0.0, np.nan], "days_of_cover": [np.nan, 1]})
    counts = scoring.tally(rows, np.array([False, True]))

    assert list(scoring.totals(counts)) == [1, 0, 0]
    assert scoring.scores(counts).isna().all(axis=None)
    assert scoring.calibration(scoring.NO_TALLY).empty
