import numpy as np
import pandas as pd
import pytest

from nightfill.data.lake import Shard
from nightfill.features.context import FeatureContext
from nightfill.features.patterns.lift import price_effect
from nightfill.features.signals import LIFT, PRICE
from nightfill.models.demand import LEVELS
from nightfill.runtime.artifacts import HISTORY, PATTERNS, SHOP
from nightfill.runtime.order_inputs import read_forecast
from tests.forecasting.shop import daily, forecast_night, forecast_of, poisson
from tests.support.homes import write_home

DAYS = 600


def chance_of_a_poor_year(path, ending_share, rate):
    """Return the chance that a product on sale today sells under half of a year's forecast."""
    draw = np.random.default_rng(0)
    ends = np.where(draw.random(150) < ending_share, draw.integers(60, DAYS, 150), DAYS)
    sales = [
        daily(f"{n}", poisson(rate, DAYS, n) * (np.arange(DAYS) < e)) for n, e in enumerate(ends)
    ]
    run = forecast_night(write_home(path, "", sales=pd.concat(sales)))
    series, demand, _ = read_forecast(run, Shard(0, 1))
    demand = demand.take(ends[series.sku.astype(int)] == DAYS)
    poor = demand.total_quantiles(364) < demand.total_mean(364)[:, None] / 2
    return np.mean((poor * LEVELS).max(axis=1))


def test_the_risk_that_demand_ends_is_learned_from_the_shop(tmp_path):
    lasting, slow, ending = (
        chance_of_a_poor_year(tmp_path / str(number), *case)
        for number, case in enumerate([(0, 3), (0, 0.08), (0.7, 3)])
    )
    assert lasting < 0.1
    assert slow < 0.15
    assert ending > 2 * lasting


def test_an_elasticity_holds_only_as_far_as_its_evidence():
    effect = price_effect(np.log([1, 0.9, 0.3]), np.array(-8.0), support=np.array(0.2))
    assert np.exp(effect) == pytest.approx([1, 0.9**-8, 10])
    assert np.exp(price_effect(np.log([0.5]), np.array(-8.0), support=np.array(0.0))) == 2


@pytest.fixture(scope="module")
def wholesaler(tmp_path_factory):
    """Products that sell 4 a day at 10, and now and then 12 to a buyer who pays 9."""
    units = np.where(np.arange(200) % 10 == 3, 12.0, 4)
    sales = {f"{n}": daily(f"{n}", np.roll(units, n)) for n in range(10)}
    sales = {
        sku: rows.assign(price=np.where(rows.quantity > 4, 9, 10)) for sku, rows in sales.items()
    }
    last_week = np.arange(200) >= 193
    sales["cleared"] = daily("cleared", np.full(200, 4.0)).assign(price=np.where(last_week, 1, 10))
    sales["rare"] = daily("rare", np.bincount([10, 100, 196, 197], [1, 1, 100, -100], 200))
    home = write_home(tmp_path_factory.mktemp("shop"), "", sales=pd.concat(sales.values()))
    return forecast_night(home)


def test_a_price_paid_is_not_a_plan(wholesaler):
    assert 1 < forecast_of(wholesaler, "cleared").mean() < 4.5


def test_a_bulk_buyers_discount_is_no_price_cut(wholesaler):
    assert forecast_of(wholesaler, "0").mean() == pytest.approx(4.8, rel=0.1)


def test_the_trees_are_not_shown_a_price_paid_as_a_plan(wholesaler):
    history = HISTORY.load(wholesaler, 0)
    scene = FeatureContext(history, SHOP.load(wholesaler), PATTERNS.load(wholesaler))
    assert history.panel.prices.log_ratio.min() < -1
    assert np.nanmax(abs(PRICE.values(scene))) == 0
    assert abs(LIFT.values(scene)).max() < 1e-4


def test_a_sale_that_is_refunded_never_happened(wholesaler):
    assert forecast_of(wholesaler, "rare").sum() < 1
