"""The learner takes over only where it has proved better on later dates."""

import json

import numpy as np
import pandas as pd
import pytest

from nightfill.ordering.risk import learning
from nightfill.ordering.risk.learning import RiskModel, challenge
from nightfill.ordering.risk.snapshots import FEATURES

NIGHTS, SKUS = 20, 200


def snapshots(leaky_nights):
    """The distributions are right, but on some nights a low stock of Leaky's goes missing."""
    random = np.random.default_rng(0)
    night, sku = np.indices((NIGHTS, SKUS)).reshape(2, -1)
    probability, stock = random.uniform(0, 0.3, len(sku)), random.uniform(0, 100, len(sku))
    leaks = (sku % 2 == 0) & np.isin(night, leaky_nights) & (stock < 40)
    return pd.DataFrame(0.0, range(len(sku)), FEATURES).assign(
        sku=sku.astype(str),
        supplier=np.where(sku % 2 == 0, "Leaky", "Sound"),
        fill_rate=np.where(sku % 2 == 0, 0.9, 1),
        date=np.datetime64("2026-01-01") + night,
        draw=random.random(len(sku)),
        horizon_days=3.0,
        probability=probability,
        stock=stock,
        ran_out=random.random(len(sku)) < np.where(leaks, 0.9, probability),
    )


@pytest.fixture(scope="module")
def won():
    return challenge(snapshots(range(NIGHTS)))


def test_it_takes_over_for_the_supplier_where_it_is_better_and_for_no_other(won):
    learner, verdicts = won
    tonight = snapshots([])[:SKUS]
    risks = tonight.assign(lost_units=tonight.probability * 4, day=1, forecast=9, method="")

    revised = learner.revise(risks, tonight)
    leaky, sound = (revised[revised.supplier == name] for name in ("Leaky", "Sound"))
    assert verdicts.method.to_dict() == {"Leaky": "learned", "Sound": "distributions"}
    assert set(leaky.method) == {"learned"}
    assert leaky.probability[leaky.stock < 35].mean() > 0.7
    assert leaky.probability[leaky.stock > 50].mean() < 0.25
    np.testing.assert_allclose(leaky.lost_units, 4 * leaky.probability)
    assert list(sound.probability) == list(risks.probability[sound.index])


def test_it_leaves_horizons_longer_than_any_that_it_was_judged_on(won):
    tonight = snapshots([])[:SKUS].assign(horizon_days=30.0)
    risks = tonight.assign(day=1, method="distributions")

    assert set(won[0].revise(risks, tonight).method) == {"distributions"}


def test_a_stored_learner_gives_the_same_probabilities(won):
    learner, rows = won[0], snapshots([])[FEATURES]

    stored = RiskModel.from_plain(json.loads(json.dumps(learner.to_plain())))
    np.testing.assert_array_equal(stored.model.probability(rows), learner.model.probability(rows))
    assert (stored.methods, stored.scaling) == (learner.methods, learner.scaling)


def test_what_held_only_on_the_earlier_dates_wins_nothing():
    _, verdicts = challenge(snapshots(range(12)))
    assert set(verdicts.method) == {"distributions"}


def test_it_learns_nothing_that_ended_after_the_first_date_that_judges_it(monkeypatch, won):
    learned = []
    monkeypatch.setattr(
        learning, "learn", lambda rows, *_: (learned.append(rows) or won[0].model, 0)
    )
    rows = snapshots([])

    _, verdicts = challenge(rows)
    first_judged = rows.date[len(rows) - verdicts.cases.sum()]
    assert rows.date[learned[0].index].max() + pd.Timedelta(days=3) == first_judged


def test_too_few_stock_outs_teach_nothing():
    assert challenge(snapshots([])[::25]) is None
    assert challenge(snapshots([])[:0]) is None


def test_distributions_that_overstate_the_risk_are_recalibrated():
    rows = snapshots([]).assign(supplier="Sound")
    true = rows.probability
    rows["probability"] = 3 * true / (1 + 2 * true)
    learner, verdicts = challenge(rows)
    tonight = rows[:3].assign(probability=[0, 3 / 7, 1])
    risks = tonight.assign(lost_units=[0, 3, 5], day=[np.nan, 1, 0], forecast=9, method="")

    revised = learner.revise(risks, tonight)
    assert list(verdicts.method) == ["recalibrated"] == list(revised.method.unique())
    assert list(revised.probability) == [0, pytest.approx(0.2, abs=0.025), 1]
    assert list(revised.lost_units) == pytest.approx([0, 7 * revised.probability[1], 5])
    assert list(revised.day.isna()) == [True, False, False]
