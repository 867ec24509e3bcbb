"""A shard's starting point: the period's demand, and the opening stock of every policy."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.data.lake import Shard
from nightfill.data.terms import read_terms
from nightfill.evaluation.backtest.files import forecast_on
from nightfill.evaluation.backtest.nights import actuals_night
from nightfill.evaluation.backtest.options import Backtest
from nightfill.ordering.inventory.counts import (
    counted_lots,
    counted_stock,
    latest_counts,
    with_web_shops,
)
from nightfill.ordering.inventory.dated_stock import DatedStock, dated_stock, without_expired
from nightfill.ordering.inventory.open_transfers import with_commitments
from nightfill.ordering.inventory.sales_orders import by_day
from nightfill.ordering.network.routes import all_offers
from nightfill.ordering.network.topology import network_of
from nightfill.ordering.terms import days_until, rows_of
from nightfill.runtime.artifact_store import Artifact
from nightfill.runtime.artifacts import HISTORY, SHOP
from nightfill.simulation.accuracy import Scorecard
from nightfill.simulation.baseline_policies import recent_mean
from nightfill.simulation.baseline_runs import BaselineRunner
from nightfill.simulation.deliveries import real_lines, real_transfers
from nightfill.simulation.policy_run import PolicyRun
from nightfill.simulation.scenario import BacktestScenario, describe, estimate_demand, usual_offers

LOOK_BACK_DAYS = 365  # Of sales before the period, for the baseline policies and the RMSSE's scale.


@dataclass(frozen=True)
class State:
    """How far a shard has come."""

    policy_runs: dict[str, PolicyRun]
    """By the forecast that nightfill orders from."""
    scorecard: Scorecard
    risks: dict[int, pd.DataFrame]
    """By morning: what nightfill said of each `row`'s risk of running out."""


SCENARIO = Artifact[BacktestScenario]("scenario")
BASELINES = Artifact[BaselineRunner]("baselines")
STATE = Artifact[State]("state")
"""By morning and shard, so that a task which Spark repeats starts from the same state."""
FILES = Artifact[pd.DataFrame]("files")
"""The user's forecasts, by their number and the shard."""
OPENING_STOCK = Artifact[pd.DataFrame]("opening-stock")


def open_shard(backtest: Backtest, day: int, buying_days: list[int], shard: Shard) -> pd.Series:
    """Store a shard's scenario, and its state on the morning of `day`. Return counts to report."""
    scenario = _scenario(backtest, shard)
    opening, counted, dated = _opening_stock(backtest, scenario, shard)
    scenario = replace(scenario, dated=dated, booked=_booked(backtest, scenario, shard))
    run, warm_up, safety_days = backtest.run, backtest.warm_up_days, backtest.options.safety_days
    baselines = BaselineRunner(scenario, opening, warm_up, safety_days, buying_days)
    BASELINES.save(run, baselines, shard.index)
    policy_runs = {name: PolicyRun(scenario, opening, warm_up) for name in backtest.forecasts}
    for policy_run in policy_runs.values():
        policy_run.trade_until(scenario, day)
    SCENARIO.save(run, scenario, shard.index)
    STATE.save(run, State(policy_runs, Scorecard(len(scenario.series)), {}), day, shard.index)
    return _counts(backtest, scenario, counted, shard)


def _counts(
    backtest: Backtest, scenario: BacktestScenario, counted: pd.Series, shard: Shard
) -> pd.Series:
    """Return the counts in the report's notes. A file's path is the key of its rows that apply."""
    real, network = scenario.purchases, scenario.network
    costed = scenario.series.costed.to_numpy()
    scored = np.s_[costed, backtest.warm_up_days :]
    counts = {
        "series": costed.sum(),
        "series_sent_to": (costed & (network.source >= 0) & network.holds_stock).sum(),
        "series_left_out": (~costed).sum(),
        "series_counted": (costed & counted).sum(),
        "censored_days": scenario.censored[scored].sum(),
        "demand_units": scenario.demand[scored].sum(),
        "sold_units": scenario.sold[:, -backtest.days :][scored].sum(dtype=float),
        "lines_placed": (real.ordered >= 0).sum(),
        "precedents": real.days_late.count(),
    }
    for number, path in enumerate(backtest.options.forecast_files):
        rows = FILES.load(backtest.run, number, shard.index).assign(made_on=pd.NaT)
        forecast = forecast_on(backtest.first, rows, scenario.series, backtest.days)
        counts[str(path)] = np.isfinite(forecast[costed]).sum()
    if file := backtest.options.opening_file:
        counts[str(file)] = (rows_of(scenario.series, OPENING_STOCK.load(backtest.run)) >= 0).sum()
    return pd.Series(counts, dtype=float)


def _scenario(backtest: Backtest, shard: Shard) -> BacktestScenario:
    view, first, days = backtest.run.view, backtest.first, backtest.days
    after = actuals_night(backtest)
    history, shop = HISTORY.load(after, shard.index), SHOP.load(after)
    terms = read_terms(view, backtest.run.settings, shard)
    network = network_of(terms, first, history.panel.series)
    series, day = describe(network, days, history), np.arange(days)
    is_open = shop.is_open[history.panel.series.place, shop.days.past - days : shop.days.past]
    on_sale = is_open & (day < series[["ends_in_days"]].to_numpy())
    demand, censored = estimate_demand(history, on_sale)
    sellable = series[["costed"]].to_numpy() & ~(day > series[["last_day"]].to_numpy())
    return BacktestScenario(
        first=first,
        terms=terms,
        series=series,
        network=network,
        sold=history.panel.sold[:, -(days + LOOK_BACK_DAYS) :],
        demand=demand * sellable,
        censored=censored,
        purchases=real_lines(terms, first, days, series, view.read("purchase_orders", shard)),
        transfers=real_transfers(network, days, view.read("transfers", shard)),
    )


def _booked(backtest: Backtest, scenario: BacktestScenario, shard: Shard) -> Floats | None:
    """Return the part of each day's demand that `sales_orders` shows to have been ordered ahead."""
    rows = backtest.run.view.read("sales_orders", shard)
    rows = rows[(rows.ordered_on < rows.due_on) & rows.status.isin(["open", "closed"])]
    lines = rows.assign(
        row=rows_of(scenario.series, rows), due_day=days_until(rows.due_on, backtest.first)
    ).query("row >= 0 and due_day >= 0")
    if lines.empty:
        return None
    due = by_day(lines, lines.quantity, np.arange(len(scenario.series)), scenario.days)
    return np.minimum(due, scenario.demand)


def _opening_stock(
    backtest: Backtest, scenario: BacktestScenario, shard: Shard
) -> tuple[Floats, pd.Series, DatedStock | None]:
    """Return each series' stock on the first morning, whether it was counted, and its lots."""
    series, options, network = scenario.series, backtest.options, scenario.network
    uncounted = pd.Series(False, series.index)
    if options.opening_file:
        given = OPENING_STOCK.load(backtest.run)
        on_hand = given.on_hand.groupby(rows_of(series, given)).sum()
        on_hand = on_hand.reindex(series.index, fill_value=0).clip(0)
        return np.bincount(network.sells_from, on_hand, len(series)).astype(float), uncounted, None

    daily_mean = network.with_stores(recent_mean(scenario.sales_before(0))) * network.holds_stock
    if options.opening_days is not None:
        return np.ceil(daily_mean * options.opening_days), uncounted, None
    usual = usual_offers(all_offers(scenario.terms, backtest.first, series)).table.set_index("row")
    cover_days = usual.cover_days.reindex(series.index, fill_value=0).to_numpy()
    on_hand, lots = _counted_stock(backtest, scenario, shard)
    opening = np.where(on_hand.isna(), np.ceil(daily_mean * cover_days), on_hand)
    return opening, on_hand.notna(), dated_stock(lots, np.zeros(len(opening)), opening)


def _counted_stock(
    backtest: Backtest, scenario: BacktestScenario, shard: Shard
) -> tuple[pd.Series, pd.DataFrame]:
    """Return the last count, brought up to the first morning or else NaN, and its lots."""
    view, real, network = backtest.run.view, scenario.purchases, scenario.network
    counts = latest_counts(SHOP.load(actuals_night(backtest)), backtest.first, view.count_dates())
    counts = with_web_shops(counts, scenario.terms.locations)
    if not view.has("purchase_orders") or (network.tiers() and not view.has("transfers")):
        # Nothing says what has arrived since an older count.
        counts = counts[counts.age <= backtest.run.settings.checks.max_age_days]
    since = counts.date.min().date() if len(counts) else backtest.first
    stock, sales = (
        view.read(name, shard, first=since, last=backtest.date(-1)) for name in ("stock", "sales")
    )
    count = counted_stock(backtest.first, scenario.series, counts, stock, sales)
    count, lots = without_expired(
        count, counted_lots(backtest.first, scenario.series, counts, stock)
    )
    count, moved = with_commitments(network, count, None), scenario.transfers

    def since_count(rows: pd.Series, days: pd.Series, units: pd.Series) -> Floats:
        since = (days > count.count_day.to_numpy()[rows]) & (days < 0)
        return np.bincount(rows[since], units[since], len(count)).astype(float)

    on_hand = count.on_hand.clip(0) - count.reserved - count.sold_since_count - count.committed
    on_hand += since_count(real.row, real.arrives, real.delivered) - count.expired
    on_hand += since_count(moved.row, moved.arrives, moved.quantity)
    on_hand -= since_count(moved.source_row, moved.leaves, moved.quantity)
    return on_hand.clip(0).where(count.count_day.notna()), lots
