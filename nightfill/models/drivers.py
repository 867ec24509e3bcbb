"""What drives one series' forecast, and what another price would make of it."""

import numpy as np

from nightfill.core.arrays import Floats
from nightfill.features.catalogue import CATALOGUE, FEATURES, LEVEL
from nightfill.features.outlook import Outlook
from nightfill.features.patterns.lift import price_effect
from nightfill.features.table import WEEK
from nightfill.history.prices import PLANNED_DAYS
from nightfill.models.ensemble import Models, proven_share

NOTABLE = 0.01  # An effect under 1% is not worth a buyer's reading.
LAUNCH_AND_GROWTH = "Launch and growth plan"
OTHERS = "Category totals and other models"


def drivers(models: Models, one: Outlook, pool: int, daily: Floats) -> list[tuple[str, float]]:
    """Return the factors that take the series' level to its first week's forecast, largest first.

    The trees' share, as far as they count in the ensemble, is split among the families of features
    by their Shapley values. `daily` is the forecast in full, with what the other models and the
    totals made of it.
    """
    level = float(one.rows.column(LEVEL)[0])
    baseline, lift = one.baseline[0, :WEEK], one.lift[0, :WEEK]
    if not baseline.any():
        return []
    unlifted, plain = (baseline / lift).mean(), (baseline / lift / one.launch_and_growth[0]).mean()
    logs = dict.fromkeys(CATALOGUE, 0.0)
    logs["Calendar"] += np.log(plain / level)
    logs["Price and promotions"] += np.log(baseline.mean() / unlifted)
    logs[LAUNCH_AND_GROWTH] = np.log(unlifted / plain)
    if one.series.has_sold.iloc[0] and (model := models.mean(pool, 0)):
        shares = np.asarray(model.predict(one.rows.matrix(0), pred_contrib=True, num_threads=1))[0]
        shares = shares * (1 - proven_share(one.rows)[0, 0]) / len(models.members())
        by_feature = dict(zip(FEATURES, shares[:-1], strict=True))
        for family, features in CATALOGUE.items():
            logs[family] += sum(by_feature[feature] for feature in features)
        logs["Recent sales"] += shares[-1]
    logs[OTHERS] = np.log(daily[:WEEK].mean() / level) - sum(logs.values())
    notable = [family for family, effect in logs.items() if abs(effect) >= NOTABLE]
    return [
        (name, float(np.exp(logs[name])))
        for name in sorted(notable, key=lambda name: -abs(logs[name]))
    ]


def sales_at_prices(one: Outlook, prices: Floats, daily: Floats) -> tuple[Floats, Floats]:
    """Return the series' units and takings over the next four weeks at each regular price.

    units = sum of the forecast `daily` * lift at the price tried / lift as planned

    A planned promotion takes the same share off each price, so today's gives the forecast itself.
    """
    planned = one.log_price[:, :PLANNED_DAYS].astype(float)
    tried = planned + np.log(prices / float(one.series.price.iloc[0]))[:, None]
    effect, planned_effect = (
        price_effect(each, one.elasticity, one.price_support) for each in (tried, planned)
    )
    units = daily[:PLANNED_DAYS] * np.exp(effect - planned_effect)
    return units.sum(axis=1), (units * np.exp(planned)).sum(axis=1) * prices
