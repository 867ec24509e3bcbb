"""What all policies share in a replayed period: its series, their costs and their demand."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats
from nightfill.history.cleaning import History
from nightfill.history.series import KEY
from nightfill.history.windows import RunningTotal, ratio
from nightfill.ordering.inventory.dated_stock import DatedStock
from nightfill.ordering.inventory.supersession import successors_of
from nightfill.ordering.network.topology import Network
from nightfill.ordering.sourcing.landed_cost import landed_cost
from nightfill.ordering.sourcing.offers import Offers, lost_sale_cost, offers_on
from nightfill.ordering.terms import Terms, describe_series, look_up
from nightfill.simulation.schemas import SCENARIO_SERIES

NEIGHBOURING_DAYS = 28  # Whole weeks on either side, near enough to share the day's level.


@dataclass(frozen=True)
class BacktestScenario:
    """Some series over a period. Days count from `first`."""

    first: date
    terms: Terms
    series: pd.DataFrame
    """With the columns of `SCENARIO_SERIES`."""
    network: Network
    """As it stood on the first morning."""
    sold: Floats
    """As recorded, series by day, from before the period to its end."""
    demand: Floats
    """Series by day of the period."""
    censored: Bools
    """Where `demand` is an estimate."""
    purchases: pd.DataFrame
    """The shop's own lines, as `deliveries.real_lines` returns them."""
    transfers: pd.DataFrame
    """The shop's own, as `deliveries.real_transfers` returns them."""
    booked: Floats | None = None
    """The part of `demand` that customers had ordered ahead."""
    dated: DatedStock | None = None
    """The lots of the opening stock."""

    @property
    def days(self) -> int:
        """The length of the period."""
        return int(self.demand.shape[1])

    @property
    def sells(self) -> Bools:
        """Whether each series is costed, and more than a warehouse's stock."""
        has_customers = ~self.network.supplies | self.sold.any(axis=1)
        return np.asarray(self.series.costed.to_numpy() & has_customers)

    def date(self, day: int) -> date:
        """Return the date of a day."""
        return self.first + timedelta(day)

    def sales_before(self, day: int) -> Floats:
        """Return the recorded sales up to the eve of a day."""
        return self.sold[:, : self.sold.shape[1] - self.days + day]


def describe(network: Network, days: int, history: History) -> pd.DataFrame:
    """Return what the replay must know of the series of a history that ends with the period.

    A series is valued by its root's usual offer, whether or not that was valid at the time.
    """
    terms, first = network.terms, network.day
    prices, past = history.panel.prices, history.demand.shape[1]
    mean_price = np.where(prices.known, prices.daily[:, past - days : past].mean(axis=1), np.nan)
    priced = history.panel.series[KEY].assign(price=prices.regular, planned_price=mean_price)
    facts = describe_series(terms, first, priced)
    timeless = terms.offers.assign(valid_from=pd.NaT, valid_to=pd.NaT)
    usual = usual_offers(offers_on(replace(terms, offers=timeless), first, priced)).table
    usual = usual.set_index("row").reindex(network.root).set_axis(facts.index)
    usual["unit_cost"] = landed_cost(usual)
    successors = successors_of(facts, terms.products, (facts.ends_in_days >= days).to_numpy())
    costed = usual.unit_cost.notna() & ((facts.ends_in_days >= 0) | (successors >= 0))
    shortage_cost = lost_sale_cost(facts.net_price, usual.unit_cost, terms.costs)
    return facts.assign(
        price=priced.price,
        planned_price=priced.planned_price,
        supplier=usual.supplier.fillna(""),
        unit_cost=usual.unit_cost.where(costed, 0),
        shortage_cost=np.where(costed, shortage_cost, 0),
        inner_pack=look_up(terms.products, facts.sku).inner_pack.fillna(1),
        costed=costed,
        successor=successors,
        last_day=facts.ends_in_days.where(successors < 0),
    )[SCENARIO_SERIES]


def usual_offers(offers: Offers) -> Offers:
    """Return the offer that a buyer would take for each series: by priority, then landed cost."""
    ranked = offers.table.assign(unit_cost=landed_cost(offers))[offers.table.unit_cost > 0]
    ranked = ranked.sort_values(["row", "priority", "unit_cost", "lead_time_days", "supplier"])
    return offers.take(ranked.drop_duplicates("row").index.to_numpy())


def usual_lead_times(scenario: BacktestScenario) -> pd.Series:
    """Return the quoted lead time of the usual offer, for each series that is bought."""
    offers = usual_offers(offers_on(scenario.terms, scenario.first, scenario.series))
    is_bought = scenario.series.costed.to_numpy() & (scenario.network.source < 0)
    return offers.table.quoted_days[is_bought[offers.days("row")]]


def estimate_demand(history: History, on_sale: Bools) -> tuple[Floats, Bools]:
    """Return the demand on the history's last days, and where it is an estimate.

    `on_sale` says on which of those days each series was meant to be sold. For the part of such
    a day that was out of stock or unreported, demand is the rate of the four weeks on either side.
    """
    count, past = history.demand.shape
    period = np.s_[:, past - on_sale.shape[1] :]
    sold = history.panel.sold[period].astype(float)
    on_sale = on_sale & (np.arange(past) >= history.start[:, None])[period]
    unseen = (1 - history.exposure[period]) * on_sale
    row, day = np.nonzero(unseen)
    around = row, day + past - on_sale.shape[1], NEIGHBOURING_DAYS
    seen_units, seen_days = RunningTotal(history.capped), RunningTotal(history.exposure)
    estimate = history.demand[period].astype(float)
    estimate[row, day] += unseen[row, day] * ratio(
        seen_units.around(*around), seen_days.around(*around), 0
    )
    hidden = (estimate - sold).clip(0) * on_sale

    # Rounding the running total keeps whole units whole, and loses no slow seller's demand.
    in_units = np.diff(np.floor(hidden.cumsum(axis=1) + 0.5), axis=1, prepend=np.zeros((count, 1)))
    is_whole = (history.panel.sold % 1 == 0).all(axis=1, keepdims=True)
    return sold + np.where(is_whole, in_units, hidden), (unseen > 0) | (hidden > 0)
