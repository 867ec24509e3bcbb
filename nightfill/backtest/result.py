"""What a backtest found, gathered from its shards."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from nightfill.backtest.plan import NAIVE, ORACLE, Plan
from nightfill.backtest.stage import SCENE, STATE
from nightfill.data.lake import Shard
from nightfill.data.tables import TABLES
from nightfill.ordering.terms import plain_text
from nightfill.settings import Settings
from nightfill.simulation import accuracy, costs
from nightfill.simulation.rules import recent_mean
from nightfill.spark import reduce_tasks

Sums = dict[str, Any]
"""Tables that add up over shards."""


@dataclass(frozen=True)
class Result:
    """The outcome of a backtest."""

    plan: Plan
    settings: Settings
    tables: list[str]
    """The input tables that the shop has."""
    counts: pd.Series
    """As `stage.set_stage` returns them."""
    nights: pd.DataFrame
    """For each date on which a supplier takes orders: whether the night `ran`, and `trained`."""
    sums: pd.DataFrame
    """Costs and units by rule, category and usual supplier."""
    stock_value: pd.DataFrame
    """Day by rule."""
    errors: pd.DataFrame
    """Forecast by metric."""
    calibration: pd.Series
    """For each quantile of nightfill's forecast, the share of covers whose demand lay below."""

    def figures(self, *by: str) -> pd.DataFrame:
        """Return each rule's costs, fill rate and turns: in total, or by some of `costs.GROUP`."""
        sums = self.sums.groupby(level=[*by, "rule"]).sum()
        return costs.key_figures(sums, self.plan.days - self.plan.warm_up_days)

    def ranked_forecasts(self) -> pd.DataFrame:
        """Return each forecast's cost, Decision Impact and errors, the cheapest first."""
        total = self.figures().total[self.plan.forecasts]
        impact = costs.decision_impact(total, naive=total[NAIVE], oracle=total[ORACLE])
        return pd.concat([total, impact, self.errors], axis=1).sort_values("total")


def collect(plan: Plan, counts: pd.Series, nights: pd.DataFrame) -> Result:
    """Add up the shards at the period's end."""
    view = plan.run.view
    sums = reduce_tasks(partial(_shard_sums, plan), plan.run.shards, _add)
    suppliers, share = plain_text(view.read("suppliers")), plan.options.order_cost_share
    ordering = costs.ordering_costs(sums["order_values"], suppliers, share)
    below = sums["times_below"]
    return Result(
        plan=plan,
        settings=plan.run.settings,
        tables=[name for name in TABLES if view.has(name)],
        counts=counts,
        nights=nights,
        sums=sums["costs"].join(ordering).fillna(0),
        stock_value=sums["stock_value"],
        errors=accuracy.metrics(sums["errors"].reindex(plan.forecasts)),
        calibration=(below / below[1.0]).drop(1.0),
    )


def _shard_sums(plan: Plan, shard: Shard) -> Sums:
    scene, state = SCENE.load(plan.run, shard.index), STATE.load(plan.run, plan.days, shard.index)
    branches, before = state.branches.items(), scene.sales_before(0)
    sales_value = recent_mean(before) * scene.series.price.fillna(scene.series.unit_cost).to_numpy()
    return {
        "costs": pd.concat(
            {name: costs.group_costs(scene, one) for name, one in branches}, names=["rule"]
        ),
        "order_values": pd.concat(
            {name: costs.order_values(scene, one) for name, one in branches}, names=["rule"]
        ),
        "stock_value": pd.DataFrame({name: one.stock_value for name, one in branches}),
        "errors": state.scorecard.totals(plan.forecasts, before, sales_value),
        "times_below": state.scorecard.times_below,
    }


def _add(some: Sums, others: Sums) -> Sums:
    return {name: table.add(others[name], fill_value=0) for name, table in some.items()}
