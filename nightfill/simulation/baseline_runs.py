"""A period played through under the baseline policies, and under the shop's own orders."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.ordering.network.rationing import fair_shares
from nightfill.ordering.sourcing.offers import Offers, offers_on
from nightfill.ordering.sourcing.timetable import timetable_of
from nightfill.simulation.baseline_policies import (
    SPREAD_DAYS,
    BaselinePolicy,
    SpreadsheetView,
    recent_mean,
)
from nightfill.simulation.deliveries import delivery_outcomes, units_delivered
from nightfill.simulation.policy_run import PolicyRun
from nightfill.simulation.scenario import BacktestScenario, usual_offers
from nightfill.simulation.schemas import LINE

SAFE_SHARE_OF_SHELF_LIFE = 0.25  # Caps the safety days, or the baselines would let goods spoil.
_TERMS = ["row", "supplier", "pack_size", "min_quantity"]


@dataclass(frozen=True)
class _Buying:
    """The usual offers that can be ordered on one day, and how an order would be delivered."""

    offers: Offers
    outcome: pd.DataFrame
    """As `deliveries.delivery_outcomes` returns it."""


class BaselineRunner:
    """Plays any rule of thumb through a scenario. What no rule changes is worked out once."""

    def __init__(
        self,
        scenario: BacktestScenario,
        opening: Floats,
        warm_up_days: int,
        safety_days: float,
        days: list[int],
    ) -> None:
        """Prepare the period, in which suppliers take orders on some `days`."""
        self.scenario, self._opening, self._warm_up_days = scenario, opening, warm_up_days
        series, network = scenario.series, scenario.network
        self._stores = np.flatnonzero((network.source >= 0) & network.holds_stock & series.costed)
        ways = series.iloc[self._stores].assign(
            supplier="", transfer=True, usual_days=network.lead_days[self._stores]
        )
        self._ways = timetable_of(scenario.terms, scenario.first, scenario.days, ways)
        self._buying = {day: self._buying_on(day) for day in days}
        self._safety_days = np.minimum(
            safety_days, SAFE_SHARE_OF_SHELF_LIFE * series.shelf_life_days.to_numpy()
        )
        self._inner_pack = series.inner_pack.to_numpy()[self._stores]
        self._supplies = network.supplies
        sales = network.with_stores(scenario.sold)
        before = (sales[:, : sales.shape[1] - scenario.days + day] for day in range(scenario.days))
        self._mean_and_deviation = [
            np.array([recent_mean(sold), sold[:, -SPREAD_DAYS:].std(axis=1, dtype=float)])
            for sold in before
        ]

    def play(self, rule: BaselinePolicy) -> PolicyRun:
        """Return the shop as a rule would have run it. Transfers go first, then purchases."""
        run = PolicyRun(self.scenario, self._opening, self._warm_up_days)
        for day in range(self.scenario.days):
            if len(self._stores):
                self._transfer(rule, run, day)
            if day in self._buying:
                self._buy(rule, run, day)
            run.trade_until(self.scenario, day + 1)
        return run

    def as_placed(self) -> PolicyRun:
        """Return the shop under the purchases and transfers that it really made."""
        scenario = self.scenario
        run = PolicyRun(scenario, self._opening, self._warm_up_days)
        run.place(scenario.purchases[scenario.purchases.ordered >= 0])
        for day, lines in scenario.transfers[scenario.transfers.leaves >= 0].groupby("leaves"):
            run.trade_until(scenario, day)
            run.send_lines(lines)
        run.trade_until(scenario, scenario.days)
        return run

    def _buying_on(self, day: int) -> _Buying:
        scenario = self.scenario
        offers = offers_on(scenario.terms, scenario.date(day), scenario.series)
        today = orderable(usual_offers(offers))
        slim = replace(today, table=today.table[[*_TERMS, "cover_days"]])
        return _Buying(slim, delivery_outcomes(scenario, day, offers, today.table[_TERMS]))

    def _transfer(self, rule: BaselinePolicy, run: PolicyRun, day: int) -> None:
        ways, stores, position = self._ways, self._stores, run.position()
        today, arrives = ways.is_order_day(day), ways.arrives[day][ways.route]
        rows, sources = stores[today], self.scenario.network.source[stores[today]]
        level = self._levels(rule, day, position)[rows]
        units = fair_shares(
            sources, run.shelves.on_hand, level, position[rows], self._inner_pack[today]
        )
        sent = units > 0
        run.send(sources[sent], rows[sent], arrives[today][sent], units[sent])

    def _buy(self, rule: BaselinePolicy, run: PolicyRun, day: int) -> None:
        offers, outcome = self._buying[day].offers, self._buying[day].outcome
        position = run.position()
        quantity = offers.round_up(
            (self._levels(rule, day, position) - position)[offers.days("row")]
        )
        lines = outcome.assign(
            quantity=quantity,
            unit_cost=offers.unit_cost(quantity[:, None])[:, 0],
            delivered=units_delivered(quantity, outcome),
        )
        run.place(lines.loc[quantity > 0, LINE])

    def _levels(self, rule: BaselinePolicy, day: int, position: Floats) -> Floats:
        """Return what each position is ordered up to.

        On the echelon's stock, a source's level is its own plus its stores' levels less their
        positions. That is the same as ordering the sum of the positions up to that of the levels.
        """
        ways, network, cover_days = self._ways, self.scenario.network, np.zeros(len(position))
        cover_days[self._stores] = (ways.lasts_until[day] - ways.ordered[day])[ways.route]
        if buying := self._buying.get(day):
            cover_days[buying.offers.days("row")] = buying.offers["cover_days"]
        mean, deviation = self._mean_and_deviation[day]
        morning = SpreadsheetView(mean, deviation, cover_days, self._safety_days, self._supplies)
        level = rule.level(morning, position)
        if rule.echelon:
            for rows in reversed(network.tiers()):
                level += network.add_up(rows, (level - position)[rows])
        return level


def orderable(offers: Offers) -> Offers:
    """Return the offers that can be ordered today, and would arrive before their product ends."""
    in_time = offers["lead_time_days"] < offers["ends_in_days"]
    return offers.take(offers.table.order_day.to_numpy() & in_time)
