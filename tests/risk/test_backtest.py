"""In a backtest the nightly risk is calibrated, and ranks stock-outs better than days of cover."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from nightfill.evaluation.backtest.options import BacktestOptions
from nightfill.evaluation.backtest.replay import run_backtest
from nightfill.ordering.risk import scoring
from tests.support.homes import write_home

# Over a year, since the spread is widened on purpose while the season is unknown.
END, WEEKS, SKUS, SUPPLIERS = date(2026, 6, 1), 62, 400, 20
# Stock is so dear to hold that running out is common.
SETTINGS = """
[costs]
holding_rate = 8
[forecast]
horizons_days = [7, 28]
retrain_days = 90
rows_per_model = 6000
[forecast.boosting]
trees = 10
"""


def tables():
    """Lumpy demand at many rates, from weekly suppliers of whom every second is often late."""
    random, first = np.random.default_rng(0), np.datetime64(END - timedelta(weeks=WEEKS))
    skus = pd.DataFrame({"sku": np.arange(SKUS), "supplier": np.arange(SKUS) % SUPPLIERS})
    rate = random.lognormal(0.5, 1, (SKUS, 1))
    sold = random.poisson(rate * random.gamma(3, 1 / 3, (SKUS, 7 * WEEKS)))
    sku, day = np.nonzero(sold)
    supplier, week = np.indices((SUPPLIERS, WEEKS - 1)).reshape(2, -1)
    days_late = random.choice([0, 0, 1, 3], len(week)) * (supplier % 2)
    orders = pd.DataFrame({"supplier": supplier, "order_id": week, "ordered_on": first + 7 * week})
    orders["received_on"] = first + 7 * week + 3 + days_late
    return {
        "sales": pd.DataFrame(
            {"sku": sku, "date": first + day, "quantity": sold[sku, day], "price": 2}
        ),
        "offers": skus.assign(unit_cost=1),
        "suppliers": skus[["supplier"]][:SUPPLIERS].assign(lead_time_days=3, order_days="Mon"),
        "purchase_orders": orders.merge(skus).assign(quantity=1, received=1, status="closed"),
    }


@pytest.fixture(scope="module")
def counts(tmp_path_factory):
    home = write_home(tmp_path_factory.mktemp("shop"), SETTINGS, **tables())
    options = BacktestOptions(first=END - timedelta(weeks=5), warm_up_days=7, impact=False)
    return run_backtest(home, options, lambda *_: None).risk


def test_about_as_many_run_out_as_the_risk_said_at_every_level_of_it(counts):
    totals, bins = scoring.totals(counts), scoring.calibration(counts)

    assert totals.stock_outs > 200
    assert totals.expected == pytest.approx(totals.stock_outs, rel=0.2)
    common = bins[bins.cases >= 80]
    assert len(common) >= 5
    np.testing.assert_allclose(common.observed, common.predicted, atol=0.1)


def test_the_risk_ranks_stock_outs_better_than_days_of_cover(counts):
    risk, cover = (scoring.scores(counts).loc[name] for name in ("risk", "days_of_cover"))

    assert risk.auc > cover.auc + 0.02
    assert risk.average_precision > cover.average_precision
