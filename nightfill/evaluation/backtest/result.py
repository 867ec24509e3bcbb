"""What a backtest found, gathered from its shards."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.data.lake import Shard
from nightfill.data.tables import TABLES
from nightfill.evaluation.backtest.opening_state import BASELINES, STATE
from nightfill.evaluation.backtest.options import NAIVE, NIGHTFILL, ORACLE, PLACED, Backtest
from nightfill.evaluation.backtest.schedule import PLAN_DAYS
from nightfill.models.metrics import extended_metrics
from nightfill.ordering.risk import scoring
from nightfill.ordering.terms import plain_text
from nightfill.runtime.spark import reduce_tasks
from nightfill.simulation import costs
from nightfill.simulation.baseline_policies import BEST_TEXTBOOK, RULES, Textbook, recent_mean
from nightfill.simulation.policy_run import PolicyRun
from nightfill.simulation.scenario import BacktestScenario, usual_lead_times
from nightfill.simulation.schemas import SUMS
from nightfill.simulation.textbook_search import best_textbook

Sums = dict[str, Any]
"""Tables that add up over shards."""


@dataclass(frozen=True)
class BacktestResult:
    """The outcome of a backtest."""

    backtest: Backtest
    tables: list[str]
    """The input tables that the shop has."""
    counts: pd.Series
    """As `opening_state.open_shard` returns them."""
    nights: pd.DataFrame
    """For each date with orders or transfers: whether the night `ran`, `forecast` and `trained`."""
    best_textbook: Textbook
    sums: pd.DataFrame
    """Costs and units by rule, category and usual supplier."""
    weekly_costs: pd.DataFrame
    """Week since the warm-up by rule."""
    lead_times: pd.Series
    """The number of series that are bought, by the days that their usual offer takes."""
    stock_value: pd.DataFrame
    """Day by rule."""
    errors: pd.DataFrame
    """Forecast by metric."""
    calibration: pd.Series
    """For each quantile of nightfill's forecast, the share of covers whose demand lay below."""
    risk: pd.DataFrame
    """The nightly risk against the stock-outs that followed, as `risk.scoring.tally` counts it."""
    planned: pd.DataFrame
    """For each forward plan (`made_on`) and `week` of it: the value `planned`, and `ordered`."""

    @property
    def best_textbook_words(self) -> str:
        """The safety factors that cost least, as a phrase."""
        rule = self.best_textbook
        if not self.counts.series_sent_to:
            return f"z = {rule.z:g}"
        stock = "the echelon's stock" if rule.echelon else "their own stock"
        return f"z = {rule.z:g} at the stores, and {rule.source_z:g} at the warehouses on {stock}"

    def figures(self, *by: str) -> pd.DataFrame:
        """Return each rule's costs, fill rate and turns: in total, or by some of `costs.GROUP`."""
        sums = self.sums.groupby(level=[*by, "rule"]).sum()
        return costs.key_figures(sums, self.backtest.days - self.backtest.warm_up_days)

    def ranked_forecasts(self) -> pd.DataFrame:
        """Return each forecast's cost, Decision Impact and errors, the cheapest first."""
        total = self.figures().total[self.backtest.forecasts]
        naive, oracle = total.reindex([NAIVE, ORACLE])
        impact = costs.decision_impact(total, naive=naive, oracle=oracle)
        return pd.concat([total, impact, self.errors], axis=1).sort_values("total")

    def plan_errors(self) -> pd.DataFrame:
        """Return each forward plan's `weeks`, their value `planned` and `ordered`, and `error`."""
        plans = self.planned.groupby("made_on").agg(
            weeks=("week", "size"), planned=("planned", "sum"), ordered=("ordered", "sum")
        )
        return plans.assign(error=plans.planned / plans.ordered.where(plans.ordered > 0) - 1)


def collect(
    backtest: Backtest, counts: pd.Series, nights: pd.DataFrame, planned: dict[int, pd.Series]
) -> BacktestResult:
    """Play the baseline rules through the period, and add up the shards."""
    view, shards = backtest.run.view, backtest.run.shards

    def costs_of(rules: list[Textbook]) -> list[float]:
        return list(reduce_tasks(partial(_trial_costs, backtest, rules), shards, operator.add))

    best = best_textbook(costs_of, has_sources=counts.series_sent_to > 0)
    placed = view.has("purchase_orders") and (view.has("transfers") or not counts.series_sent_to)
    sums = reduce_tasks(partial(_shard_sums, backtest, best, placed), shards, _add)
    suppliers, share = plain_text(view.read("suppliers")), backtest.options.order_cost_share
    ordering = costs.ordering_costs(sums["order_values"], suppliers, share)
    below = sums["times_below"]
    return BacktestResult(
        backtest=backtest,
        tables=[name for name in TABLES if view.has(name)],
        counts=counts,
        nights=nights,
        best_textbook=best,
        sums=sums["costs"].join(ordering.groupby(["rule", *costs.GROUP]).sum()).fillna(0)[SUMS],
        weekly_costs=_with_ordering(sums["weekly_costs"], ordering, backtest.warm_up_days),
        lead_times=sums["lead_times"],
        stock_value=sums["stock_value"],
        errors=extended_metrics(sums["errors"].reindex(backtest.forecasts)),
        calibration=(below / below[1.0]).drop(1.0),
        risk=sums["risk"],
        planned=_planned_and_ordered(backtest, planned, sums["purchases"]),
    )


def _with_ordering(weekly: pd.Series, ordering: pd.DataFrame, warm_up_days: int) -> pd.DataFrame:
    days = ordering.reset_index()
    week = ((days.ordered - warm_up_days) // 7).astype(int).rename("week")
    paid = (days.ordering + days.freight).groupby([days.rule, week]).sum()
    return weekly.add(paid, fill_value=0).unstack("rule")


def _planned_and_ordered(
    backtest: Backtest, planned: dict[int, pd.Series], purchases: pd.Series
) -> pd.DataFrame:
    rows = [
        (backtest.date(day), week, values.get(week, 0.0), purchases.iloc[first : first + 7].sum())
        for day, values in planned.items()
        for week, first in enumerate(range(day, min(day + PLAN_DAYS, backtest.days - 6), 7))
    ]
    return pd.DataFrame(rows, columns=["made_on", "week", "planned", "ordered"])


def _trial_costs(backtest: Backtest, rules: list[Textbook], shard: Shard) -> Floats:
    baselines = BASELINES.load(backtest.run, shard.index)
    played = (costs.stock_costs(baselines.scenario, baselines.play(rule)) for rule in rules)
    return np.array([np.sum(list(parts.values())) for parts in played])


def _shard_sums(backtest: Backtest, best: Textbook, placed: bool, shard: Shard) -> Sums:
    baselines = BASELINES.load(backtest.run, shard.index)
    state = STATE.load(backtest.run, backtest.days, shard.index)
    policy_runs = state.policy_runs | {
        name: baselines.play(rule) for name, rule in {**RULES, BEST_TEXTBOOK: best}.items()
    }
    if placed:
        policy_runs[PLACED] = baselines.as_placed()
    scenario, ours = baselines.scenario, policy_runs[NIGHTFILL]
    before = scenario.sales_before(0)
    price = scenario.series.price.fillna(scenario.series.unit_cost).to_numpy()

    def by_rule(sums: Callable[[BacktestScenario, PolicyRun], Any]) -> Any:
        tables = {name: sums(scenario, one) for name, one in policy_runs.items()}
        return pd.concat(tables, names=["rule"])

    return {
        "costs": by_rule(costs.group_costs),
        "weekly_costs": by_rule(costs.weekly_costs),
        "lead_times": usual_lead_times(scenario).value_counts(),
        "order_values": by_rule(costs.order_values),
        "stock_value": pd.DataFrame({name: one.stock_value for name, one in policy_runs.items()}),
        "errors": state.scorecard.totals(backtest.forecasts, before, recent_mean(before) * price),
        "times_below": state.scorecard.times_below,
        "risk": _risk_tally(state.risks, ours),
        "purchases": costs.daily_purchases(scenario, ours),
    }


def _risk_tally(risks: dict[int, pd.DataFrame], policy_run: PolicyRun) -> pd.DataFrame:
    counts = scoring.NO_TALLY
    for day, rows in risks.items():
        sold_out = policy_run.sold_out[rows.row, day:]
        known, ran_out = scoring.ran_out(sold_out, rows.horizon_days.to_numpy(int))
        counts = counts.add(scoring.tally(rows[known], ran_out[known]), fill_value=0)
    return counts


def _add(some: Sums, others: Sums) -> Sums:
    return {name: table.add(others[name], fill_value=0) for name, table in some.items()}
