"""A shard's part in one replayed morning: before the order jobs, and after them."""

import numpy as np
import pandas as pd

from nightfill.arrays import Floats
from nightfill.backtest.files import forecast_on
from nightfill.backtest.nights import SIMULATED, night_of, simulated_nights
from nightfill.backtest.plan import NAIVE, NIGHTFILL, ORACLE, Plan
from nightfill.backtest.stage import FILES, SCENE, STATE
from nightfill.data.lake import Shard
from nightfill.jobs.forecast import load_forecast, save_forecast
from nightfill.ordering.offers import Offers, offers_on
from nightfill.ordering.position import rows_of
from nightfill.simulation.accuracy import Scorecard
from nightfill.simulation.branch import Branch
from nightfill.simulation.deliveries import deliver
from nightfill.simulation.forecasts import last_week_again, with_mean
from nightfill.simulation.rules import RULES, Morning
from nightfill.simulation.scene import Scene, usual_offers

SAFE_SHARE_OF_SHELF_LIFE = 0.25
_ORDER = ["supplier", "pack_size", "quantity", "unit_cost"]


def prepare(plan: Plan, day: int, shard: Shard) -> None:
    """Give each forecast's run its demand, and the stock and orders that it has led to."""
    run = plan.run
    scene, state = SCENE.load(run, shard.index), STATE.load(run, day, shard.index)
    series, demand = load_forecast(night_of(plan, day), shard)
    rows = rows_of(scene.series, series)
    demands = {NIGHTFILL: demand}
    for name, mean in _other_means(plan, scene, day, demand.daily_mean.shape[1], shard).items():
        # The spare row serves a series that the period's history does not know.
        aligned = np.pad(mean, ((0, 1), (0, 0)), constant_values=np.nan)[rows]
        demands[name] = with_mean(demand, aligned, certain=name == ORACLE)

    # Closed lines teach lead times and use up budgets. Otherwise they only take time.
    with_closed = run.view.has("purchase_orders") or bool(run.settings.budgets)
    for name, night in simulated_nights(plan, day).items():
        branch = state.branches[name]
        purchases = branch.purchase_table(scene, with_closed=with_closed)
        SIMULATED.save(
            night, {"stock": branch.stock_table(scene), "purchase_orders": purchases}, shard.index
        )
        save_forecast(night, shard, series, demands[name])


def order_and_trade(plan: Plan, day: int, until: int, night_ran: bool, shard: Shard) -> None:
    """Place every rule's orders, and store the state on the morning of `until`."""
    scene, state = SCENE.load(plan.run, shard.index), STATE.load(plan.run, day, shard.index)
    offers = offers_on(scene.terms, scene.date(day), scene.series)
    usual = usual_offers(offers)
    today = usual.take(
        usual.table.order_day.to_numpy() & (usual["lead_time_days"] < usual["ends_in_days"])
    )

    orders = {name: _by_rule(name, plan, scene, state.branches[name], today) for name in RULES}
    if night_ran:
        for name, night in simulated_nights(plan, day).items():
            skus = [("sku", "in", ["", *scene.series.sku.unique()])]
            lines = pd.read_parquet(night.orders_file, filters=skus)
            orders[name] = lines[_ORDER].assign(row=rows_of(scene.series, lines))
        _score(plan, scene, state.scorecard, day, today, shard)
    for name, branch in state.branches.items():
        if name in orders:
            branch.place(deliver(scene, day, offers, orders[name]))
        branch.trade_until(scene, until)
    STATE.save(plan.run, state, until, shard.index)


def _other_means(plan: Plan, scene: Scene, day: int, days: int, shard: Shard) -> dict[str, Floats]:
    files = {
        name: forecast_on(
            scene.date(day), FILES.load(plan.run, number, shard.index), scene.series, days
        )
        for number, name in enumerate(plan.files)
    }
    # The oracle knows nothing of a series whose demand is not replayed.
    truth = np.where(scene.series[["costed"]], scene.demand[:, day:], np.nan)
    return {NAIVE: last_week_again(scene.sales_before(day), days), ORACLE: truth, **files}


def _by_rule(name: str, plan: Plan, scene: Scene, branch: Branch, offers: Offers) -> pd.DataFrame:
    rows = offers.days("row")
    morning = Morning(
        sales=scene.sales_before(branch.shelves.day)[rows],
        position=branch.position()[rows],
        cover_days=offers["cover_days"],
        safety_days=np.minimum(
            plan.options.safety_days, SAFE_SHARE_OF_SHELF_LIFE * offers["shelf_life_days"]
        ),
    )
    quantity = offers.round_up(RULES[name](morning))
    lines = offers.table.assign(
        quantity=quantity, unit_cost=offers.unit_cost(quantity[:, None])[:, 0]
    )
    return lines.loc[quantity > 0, ["row", *_ORDER]]


def _score(
    plan: Plan, scene: Scene, card: Scorecard, day: int, offers: Offers, shard: Shard
) -> None:
    """Judge each forecast on the days that this morning's orders have to cover."""
    for name, night in simulated_nights(plan, day).items():
        series, demand = load_forecast(night, shard)
        place = rows_of(series, offers.table)
        rows, cover_days = offers.days("row")[place >= 0], offers.days("cover_days")[place >= 0]
        demand, actual = demand.take(place[place >= 0]), scene.demand[rows, day:]
        card.add_errors(
            name, rows, demand.daily_mean, actual, cover_days, scene.censored[rows, day:]
        )
        if name == NIGHTFILL:
            card.add_quantiles(demand, actual, cover_days)
