"""Each series' order on its own merits, before minimums and budgets have their say."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from nightfill.arrays import Bools, Ints
from nightfill.models.demand import Demand
from nightfill.ordering.choice import regular_offers
from nightfill.ordering.lines import Rule, decide
from nightfill.ordering.offers import Offers, offers_on
from nightfill.ordering.policy import Valuation, value_units
from nightfill.ordering.position import Supply, heirs_of, supply_of
from nightfill.ordering.settlement import coupled
from nightfill.ordering.steps import steps_of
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
    facts, offers = describe_series(terms, day, series), offers_on(terms, day, series, record)
    rows = offers.days("row")
    in_time = offers["lead_time_days"] < offers["ends_in_days"]
    bought = _any(rows, in_time & (offers["max_stock"] != 0), len(facts))
    heirs = heirs_of(facts, terms.products, bought)
    parts, supply = supply_of(facts, stock, purchases, record, heirs)
    free = _any(rows, offers.tier_costs.min(axis=1) == 0, len(facts))
    held = stock.held.to_numpy() | free

    position = supply.stock[rows] + supply.take(rows).on_order(offers.days("cover_days"))
    chosen = regular_offers(offers, demand, offers.need(position), terms.costs)
    regular = np.zeros(len(offers), bool)
    regular[chosen] = True
    offers = replace(offers, table=offers.table.assign(regular=regular))

    gap_lines, gap_steps = _cover_gaps(terms, offers, chosen, demand, supply, held)
    gaps = gap_lines.set_index("row").reindex(rows)[["quantity", "lead_time_days", "fill_rate"]]
    gap_units, due_days, fill_rate = gaps.fillna(0).to_numpy(float).T * regular
    by_offer = supply.take(rows).with_delivery(
        due_days.astype(int), gap_units, gap_units * fill_rate
    )
    valuation = value_units(
        offers.take(chosen), demand.take(rows[chosen]), by_offer.take(chosen), terms.costs
    )
    lines = decide(valuation, held[rows[chosen]]).set_axis(chosen)
    lines = lines.assign(
        gap=False,
        position=lines.position - gap_units[chosen],
        rules=lines.rules | Rule.GAP_COVER.where(gap_units[chosen] > 0),
    )
    facts = facts.join(parts).assign(
        stock=supply.stock,
        on_order=supply.on_order(np.full(len(facts), OUTLOOK_DAYS)),
        outlook=demand.total_mean(OUTLOOK_DAYS),
        stale=stock.held,
        costs_nothing=free,
    )
    return Proposal(
        facts,
        pd.concat([lines, gap_lines]),
        pd.concat([_steps(terms, valuation, lines), gap_steps], ignore_index=True),
        offers,
        by_offer,
    )


def value_instead(
    offers: Offers, regular: Offers, demand: Demand, supply: Supply, costs: Costs
) -> Valuation:
    """Value orders that stand in for the `regular` offers until those can deliver.

    Each unit bears what it costs more than the regular supplier's.
    """
    until = regular.days("lead_time_days")
    until = np.where(offers["lead_time_days"] < until, until, offers.covers[:, -1])
    table = offers.table.assign(
        cover_days=np.minimum(offers.days("cover_days"), until),
        shortage_cost=regular["shortage_cost"],
        service_target=np.nan,
        min_stock=np.nan,
    )
    shortened = replace(offers, table=table, covers=np.minimum(offers.covers, until[:, None]))
    premium = (offers["unit_cost"] - regular["unit_cost"]).clip(0)
    return value_units(shortened, demand, supply, costs, premium)


def _cover_gaps(
    terms: Terms, offers: Offers, chosen: Ints, demand: Demand, supply: Supply, held: Bools
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the lines, and their steps, with which a faster supplier bridges a gap at a gain."""
    rows = offers.days("row")
    regular = offers.take(chosen[np.searchsorted(rows[chosen], rows)])
    faster = offers.table.order_day.to_numpy() & ~held[rows]
    faster &= offers["lead_time_days"] < regular["lead_time_days"]
    candidates = np.flatnonzero(faster)
    demand, supply = demand.take(rows[candidates]), supply.take(rows[candidates])
    offers, regular = offers.take(candidates), regular.take(candidates)

    valuation = value_instead(offers, regular, demand, supply, terms.costs)
    # A supplier of lower priority only comes in where the regular one is not in time.
    arrival = regular.days("lead_time_days")
    in_time = demand.total_mean(arrival) <= supply.available(arrival)
    outranked = in_time & (offers["priority"] > regular["priority"])
    # The maximum holds over the regular supplier's cover, with all that is due within it.
    later = supply.on_order(regular.days("cover_days")) - supply.on_order(
        valuation.offers.days("cover_days")
    )
    valuation.offers.table["max_stock"] -= later
    lines = decide(valuation, outranked).set_axis(candidates).assign(gap=True)
    steps = _steps(terms, valuation, lines)
    lines = lines[(lines.quantity > 0) & (lines.gain > 0)]
    lines = lines.sort_values("gain", ascending=False, kind="stable").drop_duplicates("row")
    return lines, steps[steps.line.isin(lines.index)]


def _steps(terms: Terms, valuation: Valuation, lines: pd.DataFrame) -> pd.DataFrame:
    rows = np.flatnonzero(coupled(lines, terms.budgets))
    return steps_of(valuation.take(rows), lines.iloc[rows])


def _any(rows: Ints, flags: Bools, length: int) -> Bools:
    found: Bools = np.bincount(rows[flags], minlength=length) > 0
    return found
