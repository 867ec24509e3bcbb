"""What drives one series' forecast, and what another price would make of it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nightfill.core.arrays import Floats
from nightfill.features.catalogue import CATALOGUE, FEATURES, LEVEL, rises_with
from nightfill.features.outlook import Outlook
from nightfill.features.patterns.lift import price_effect
from nightfill.features.signals import LIFT, PRICE
from nightfill.features.table import BY_BUCKET, WEEK, horizon_buckets
from nightfill.history.prices import PLANNED_DAYS, log_price_ratio
from nightfill.history.windows import ratio
from nightfill.models.forecaster import Models, mean_by_bucket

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
    if one.series.has_sold.iloc[0] and (ensemble := models.ensemble(pool, 0)):
        model = ensemble.trees
        shares = np.asarray(model.predict(one.rows.matrix(0), pred_contrib=True, num_threads=1))[0]
        shares = shares * ensemble.weights.get("lightgbm", 0)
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


def units_at_prices(
    models: Models, one: Outlook, pool: int, horizons: Sequence[int], prices: Floats, daily: Floats
) -> Floats:
    """Return the series' demand over the next four weeks at each price, all else held fixed.

    The buckets' models move the forecast `daily`, which is for the planned prices.
    """
    copies = one.take(np.zeros(len(prices), int))
    log_price = log_price_ratio(prices[:, None], copies.series.price.to_numpy())
    effect, planned_effect = (
        price_effect(each, one.elasticity, one.price_support) for each in (log_price, one.log_price)
    )
    features = copies.rows.by_bucket.copy()
    for signal, change in ((PRICE, log_price - one.log_price), (LIFT, effect - planned_effect)):
        by_bucket = [change[:, start:end].mean(axis=1) for start, end in horizon_buckets(horizons)]
        moved = [rises_with(feature, signal) for feature in BY_BUCKET]
        features[:, moved] += np.transpose(by_bucket)[:, None]
    repriced = replace(
        copies,
        rows=replace(copies.rows, by_bucket=features),
        baseline=copies.baseline * np.exp(effect - planned_effect),
    )
    tried, planned = (
        mean_by_bucket(models, each, np.full(len(each.rows), pool), horizons)
        for each in (repriced, one)
    )
    return np.asarray((daily * ratio(tried, planned, 0))[:, :PLANNED_DAYS].sum(axis=1))
