"""The learned quantiles: lumps, promotions, and a buyer's override."""

import numpy as np
import pandas as pd
import pytest

from nightfill.models.demand import LEVELS
from nightfill.runtime.overridden_forecast import overridden_forecast
from tests.forecasting.shop import daily, day, forecast_night
from tests.support.homes import write_home

WEEKS, EACH = 60, 100


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Lumpy products sell 40 in one week of five. A promotion either flops or sells sixfold."""
    random, sales, promotions = np.random.default_rng(0), [], []
    for n in range(EACH):
        sales.append(daily(f"lumpy{n}", 40.0 * (random.random(7 * WEEKS) < 0.03)))
        on = np.append(random.random(WEEKS) < 0.2, n % 2)
        lift = np.where(on[:-1], random.choice([1, 6], WEEKS), 1)
        sales.append(daily(f"plain{n}", random.poisson(5 * lift.repeat(7))))
        starts = [day(7 * (week - WEEKS)) for week in np.flatnonzero(on)]
        promotions.append(pd.DataFrame({"sku": f"plain{n}", "starts_on": starts}))
    promotions = pd.concat(promotions)
    promotions["ends_on"] = promotions.starts_on + pd.Timedelta(days=6)
    folder = tmp_path_factory.mktemp("quantiles")
    return forecast_night(write_home(folder, sales=pd.concat(sales), promotions=promotions))


def week_of(run, skus):
    demand = pd.read_parquet(run.outputs / "demand.parquet")
    return demand[(demand.horizon_days == 7) & demand.sku.isin(skus)].median(numeric_only=True)


def test_lumpy_demand_has_a_chance_of_nothing_and_of_a_whole_lump(run):
    week = week_of(run, [f"lumpy{n}" for n in range(EACH)])
    assert week.q50 <= 1
    assert 30 <= week.q95 <= 60


def test_an_uncertain_promotion_widens_the_spread(run):
    usual, promoted = (week_of(run, [f"plain{n}" for n in range(on, EACH, 2)]) for on in (0, 1))
    assert usual.q95 < 65
    assert promoted.q05 < 55
    assert promoted.q95 > 190


@pytest.mark.parametrize("factor", [0, 0.2, 1, 5, 100])
def test_the_quantiles_follow_an_override(run, factor):
    [shard] = run.shards
    before = overridden_forecast(run, shard, None)
    rows = np.flatnonzero(before.series.sku == "plain0")
    units = factor * before.demand.daily_mean[rows[0], :7].mean()
    span = {"starts_on": day(0), "ends_on": day(6), "daily_units": units}
    overrides = before.series.iloc[rows][["sku", "location"]].assign(**span)
    [after] = overridden_forecast(run, shard, overrides, rows).demand.quantiles[:, 0]
    assert (np.diff(after) >= 0).all()
    assert after[LEVELS.searchsorted(0.5)] == pytest.approx(7 * units, rel=0.3, abs=0.5)
    if factor == 1:
        assert after == pytest.approx(before.demand.quantiles[rows[0], 0], rel=1e-4)
