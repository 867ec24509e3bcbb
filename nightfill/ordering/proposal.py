"""Each series' order on its own merits, before minimums and budgets have their say."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from nightfill.arrays import Bools, Ints
from nightfill.models.demand import Demand
from nightfill.ordering.choice import regular_offers
from nightfill.ordering.gaps import cover_gaps, faster_offers
from nightfill.ordering.lines import Rule, decide
from nightfill.ordering.offers import Offers, offers_for
from nightfill.ordering.policy import Valuation, value_units
from nightfill.ordering.position import Supply, heirs_of, supply_of
from nightfill.ordering.settlement import coupled
from nightfill.ordering.steps import NO_STEPS, steps_of
from nightfill.ordering.suppliers import Record
from nightfill.ordering.terms import Terms, describe_series
from nightfill.settings.ordering import Costs

OUTLOOK_DAYS = 28
"""The span over which a series without an order is judged to be at risk."""


@dataclass(frozen=True)
class Proposal:
    """The proposal for some series."""

    series: pd.DataFrame
    """What is known of each series, with the parts of its stock."""
    lines: pd.DataFrame
    """A line for each series that has an offer, and a `gap` line where a faster supplier helps."""
    steps: pd.DataFrame
    """The steps of the lines that still have to be settled."""
    offers: Offers
    """Every valid offer. `regular` marks those that the series are bought from."""
    supply: Supply
    """The supply of each offer's series. For a regular offer it includes the gap line."""
    demand: Demand
    """What each series orders for."""
    deliveries: pd.DataFrame
    """The open lines that count as supply, each with the `row` of its series."""


def propose(
    terms: Terms,
    day: date,
    series: pd.DataFrame,
    demand: Demand,
    stock: pd.DataFrame,
    purchases: pd.DataFrame,
    record: Record,
) -> Proposal:
    """Propose an order for each series.

    `stock` is as `position.counted_stock` returns it, with `held` set where the data is too old
    to order from. `purchases` are as `purchases.purchases_on` returns them.
    """
    facts = describe_series(terms, day, series)
    offers = offers_for(terms, day, facts, record)
    rows = offers.days("row")
    in_time = offers["lead_time_days"] < offers["ends_in_days"]
    bought = _any(rows, in_time & (offers["max_stock"] != 0), len(facts))
    heirs = heirs_of(facts, terms.products, bought)
    parts, supply, deliveries = supply_of(facts, stock, purchases, record, heirs)
    free = _any(rows, offers.tier_costs.min(axis=1) == 0, len(facts))
    held = stock.held.to_numpy() | free

    by_offer = supply.take(rows)
    offers, regular = _choose(offers, demand, by_offer, terms.costs)
    gaps, gap_steps, gap_units = [], [], np.zeros(len(offers))
    if (faster := np.flatnonzero(faster_offers(offers, regular) & ~held[rows])).size:
        valuation, lines = cover_gaps(
            offers.take(faster),
            offers.take(regular[faster]),
            demand.take(rows[faster]),
            by_offer.take(faster),
            terms.costs,
        )
        lines = lines.set_axis(faster)
        gaps, gap_steps = [lines[lines.gap]], [_steps(terms, valuation, lines, lines.gap)]
        by_offer = _with_gaps(by_offer, gaps[0], regular)
        gap_units += by_offer.ordered[:, -1]

    chosen = np.unique(regular)
    valuation = value_units(
        offers.take(chosen), demand.take(rows[chosen]), by_offer.take(chosen), terms.costs
    )
    lines = decide(valuation, held[rows[chosen]]).set_axis(chosen)
    lines = lines.assign(
        gap=False,
        position=lines.position - gap_units[chosen],
        rules=lines.rules | Rule.GAP_COVER.where(gap_units[chosen] > 0),
    )
    steps = pd.concat([_steps(terms, valuation, lines, ~lines.gap), *gap_steps], ignore_index=True)
    facts = facts.join(parts).assign(
        stock=supply.stock,
        on_order=supply.on_order(np.full(len(facts), OUTLOOK_DAYS)),
        outlook=demand.total_mean(OUTLOOK_DAYS),
        stale=stock.held,
        costs_nothing=free,
    )
    return Proposal(facts, pd.concat([lines, *gaps]), steps, offers, by_offer, demand, deliveries)


def _choose(offers: Offers, demand: Demand, supply: Supply, costs: Costs) -> tuple[Offers, Ints]:
    """Return the offers with the `regular` ones marked, and each one's regular offer."""
    rows = offers.days("row")
    position = supply.stock + supply.on_order(offers.days("cover_days"))
    chosen = regular_offers(offers, demand, offers.need(position), costs)
    regular = chosen[np.searchsorted(rows[chosen], rows)]
    table = offers.table.assign(regular=regular == np.arange(len(offers)))
    return replace(offers, table=table), regular


def _with_gaps(supply: Supply, gaps: pd.DataFrame, regular: Ints) -> Supply:
    """Add each gap line to the supply of its series' regular offer."""
    figures = gaps[["lead_time_days", "quantity", "fill_rate"]].set_axis(regular[gaps.index])
    due_days, units, fill_rate = (
        figures.reindex(range(len(regular)), fill_value=0).to_numpy(float).T
    )
    return supply.with_delivery(due_days.astype(int), units, units * fill_rate)


def _steps(terms: Terms, valuation: Valuation, lines: pd.DataFrame, among: Bools) -> pd.DataFrame:
    rows = np.flatnonzero(among & coupled(lines, terms.budgets))
    return steps_of(valuation.take(rows), lines.iloc[rows]) if rows.size else NO_STEPS


def _any(rows: Ints, flags: Bools, length: int) -> Bools:
    found: Bools = np.bincount(rows[flags], minlength=length) > 0
    return found
