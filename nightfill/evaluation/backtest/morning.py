"""A shard's part in one replayed morning: before the order jobs, at their end, and after them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.data.lake import Shard
from nightfill.evaluation.backtest.files import forecast_on
from nightfill.evaluation.backtest.nights import SIMULATED, night_of, simulated_nights
from nightfill.evaluation.backtest.opening_state import FILES, SCENARIO, STATE
from nightfill.evaluation.backtest.options import NAIVE, NIGHTFILL, ORACLE, Backtest
from nightfill.evaluation.harness import ReplayRun
from nightfill.history.series import KEY
from nightfill.models.adjustments import last_week_again, rolled_forward, with_mean
from nightfill.ordering.decisions import order_lines, transfer_lines
from nightfill.ordering.sourcing.offers import Offers, offers_on
from nightfill.ordering.terms import days_until, rows_of
from nightfill.runtime.artifact_store import Artifact
from nightfill.runtime.artifacts import FORECAST, PLAN_FORECAST, SALES_RECORD
from nightfill.runtime.order_inputs import batches
from nightfill.runtime.order_stages import Decided
from nightfill.runtime.plan_files import keep_start
from nightfill.runtime.risk_files import assess_shard
from nightfill.simulation.accuracy import Scorecard
from nightfill.simulation.baseline_runs import orderable
from nightfill.simulation.deliveries import deliver
from nightfill.simulation.policy_run import PolicyRun
from nightfill.simulation.scenario import BacktestScenario, usual_offers

DECISIONS = Artifact[dict[str, pd.DataFrame]]("decisions")
"""By batch: the `orders` and `transfers` of one forecast's run, and on some days its `risks`."""
_ORDER = ["row", "supplier", "pack_size", "quantity", "unit_cost"]
_RISK = [*KEY, "horizon_days", "probability", "days_of_cover"]


@dataclass(frozen=True)
class BacktestMorning:
    """One morning of a backtest."""

    backtest: Backtest
    day: int
    until: int
    """The next morning, or the period's end."""
    buys: bool
    """Whether a supplier takes orders."""
    forecast_day: int | None = None
    """The day of the forecast that it orders from. Without one, the night has failed."""
    plans: bool = False
    """Whether it makes a forward plan."""

    @property
    def forecast_night(self) -> ReplayRun:
        """The run that made its forecast."""
        assert self.forecast_day is not None
        return night_of(self.backtest, self.forecast_day)


def prepare(today: BacktestMorning, shard: Shard) -> None:
    """Give each forecast's run its demand, and the stock and orders that it has led to."""
    backtest, day, run, made = today.backtest, today.day, today.backtest.run, today.forecast_night
    scenario, state = SCENARIO.load(run, shard.index), STATE.load(run, day, shard.index)
    series, demand = FORECAST.load(made, shard.index)
    demand = rolled_forward(demand, (backtest.date(day) - made.date).days)
    rows = rows_of(scenario.series, series)
    sales = SALES_RECORD.load(made, shard.index)
    # Closed lines matter only for learning lead times and for budgets, and they slow the night.
    with_closed = run.view.has("purchase_orders") or bool(run.settings.budgets)
    for name, night in simulated_nights(backtest, day).items():
        policy_run, own = state.policy_runs[name], demand
        if name != NIGHTFILL:
            mean = _other_mean(name, today, scenario, demand.daily_mean.shape[1], shard)
            # The spare row serves a series that the period's history does not know.
            aligned = np.pad(mean, ((0, 1), (0, 0)), constant_values=np.nan)[rows]
            own = with_mean(demand, aligned, certain=name == ORACLE)
        elif today.plans:
            PLAN_FORECAST.save(night, PLAN_FORECAST.load(made, shard.index), shard.index)
        tables = {
            "stock": policy_run.stock_table(scenario),
            "purchase_orders": policy_run.purchase_table(scenario, with_closed=with_closed),
            "transfers": policy_run.transfer_table(scenario),
            "sales_orders": policy_run.backorder_table(scenario),
        }
        SIMULATED.save(night, tables, shard.index)
        FORECAST.save(night, (series, own), shard.index)
        SALES_RECORD.save(night, sales, shard.index)


def keep_orders(today: BacktestMorning, forecast: str, decided: Decided) -> None:
    """Store what a forecast's run has decided for a batch, without putting it into words."""
    night, proposal = simulated_nights(today.backtest, today.day)[forecast], decided.proposal
    tables = {
        "orders": order_lines(proposal.lines, night.date),
        "transfers": transfer_lines(proposal, night.date),
    }
    if forecast == NIGHTFILL:
        if today.day == today.forecast_day and today.day >= today.backtest.warm_up_days:
            tables["risks"] = assess_shard(night, decided)[_RISK]
        if today.plans:
            keep_start(night, decided)
    DECISIONS.save(night, tables, decided.shard.index)


def trade(today: BacktestMorning, shard: Shard) -> None:
    """Carry out what each forecast's run has decided, and store the next morning's state."""
    backtest, day, run = today.backtest, today.day, today.backtest.run
    scenario, state = SCENARIO.load(run, shard.index), STATE.load(run, day, shard.index)
    if today.forecast_day is not None:
        offers = today.buys and offers_on(scenario.terms, scenario.date(day), scenario.series)
        for name, night in simulated_nights(backtest, day).items():
            decided, policy_run = _decided(night, scenario, shard), state.policy_runs[name]
            _send(scenario, policy_run, decided["transfers"])
            if offers:
                policy_run.place(deliver(scenario, day, offers, decided["orders"][_ORDER]))
            if "risks" in decided:
                state.risks[day] = decided["risks"][scenario.sells[decided["risks"].row]]
        if offers:
            _score(today, scenario, state.scorecard, orderable(usual_offers(offers)), shard)
    for policy_run in state.policy_runs.values():
        policy_run.trade_until(scenario, today.until)
    STATE.save(run, state, today.until, shard.index)


def _other_mean(
    name: str, today: BacktestMorning, scenario: BacktestScenario, days: int, shard: Shard
) -> Floats:
    if name == NAIVE:
        return last_week_again(scenario.sales_before(today.day), days)
    if name == ORACLE:
        # It knows nothing of a series whose demand is not replayed.
        return np.where(scenario.series[["costed"]], scenario.demand[:, today.day :], np.nan)
    rows = FILES.load(today.backtest.run, today.backtest.files.index(name), shard.index)
    return forecast_on(scenario.date(today.day), rows, scenario.series, days)


def _decided(night: ReplayRun, scenario: BacktestScenario, shard: Shard) -> dict[str, pd.DataFrame]:
    """Return a shard's part of its batch's `DECISIONS`, each line with its `row`."""
    batch = next(each for each in batches(night) if shard.buckets.start in each.buckets)
    return {
        name: lines.assign(row=rows_of(scenario.series, lines)).query("row >= 0")
        for name, lines in DECISIONS.load(night, batch.index).items()
    }


def _send(scenario: BacktestScenario, policy_run: PolicyRun, transfers: pd.DataFrame) -> None:
    lines = transfers.assign(
        source_row=rows_of(scenario.series, transfers.assign(location=transfers.source)),
        arrives=days_until(transfers.expected_on, scenario.first),
    )
    policy_run.send_lines(lines[lines.source_row >= 0])


def _score(
    today: BacktestMorning,
    scenario: BacktestScenario,
    card: Scorecard,
    offers: Offers,
    shard: Shard,
) -> None:
    """Score each forecast over the protection interval of this morning's purchases."""
    of_root = offers.table.set_index("row").cover_days.reindex(scenario.network.root)
    bought = np.flatnonzero(of_root.notna() & scenario.sells)
    for name, night in simulated_nights(today.backtest, today.day).items():
        series, demand = FORECAST.load(night, shard.index)
        place = rows_of(series, scenario.series.iloc[bought])
        rows, ahead = bought[place >= 0], np.s_[today.day :]
        demand, actual = demand.take(place[place >= 0]), scenario.demand[rows, ahead]
        cover_days = of_root.iloc[rows].to_numpy(int)
        card.add_errors(
            name, rows, demand.daily_mean, actual, cover_days, scenario.censored[rows, ahead]
        )
        if name == NIGHTFILL:
            card.add_quantiles(demand, actual, cover_days)
