"""The purchases of the series that buy: from the regular supplier, and from a faster one."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nightfill.arrays import Bools, Ints
from nightfill.models.demand import Demand
from nightfill.ordering.choice import regular_offers
from nightfill.ordering.gaps import cover_gaps, faster_offers
from nightfill.ordering.lines import Rule, decide
from nightfill.ordering.offers import Offers
from nightfill.ordering.policy import Valuation, value_units
from nightfill.ordering.position import Supply
from nightfill.ordering.settlement import coupled
from nightfill.ordering.steps import NO_STEPS, steps_of
from nightfill.ordering.terms import Terms
from nightfill.settings.ordering import Costs


@dataclass(frozen=True)
class Orders:
    """Some offers, and the lines that are ordered from them. A line's index is its offer's."""

    lines: pd.DataFrame
    offers: Offers
    supply: Supply
    """By offer."""

    def followed_by(self, others: "Orders") -> "Orders":
        """Return these orders and then the others."""
        later = others.lines.set_axis(others.lines.index + len(self.offers))
        return Orders(
            pd.concat([self.lines, later]),
            self.offers.followed_by(others.offers),
            self.supply.followed_by(others.supply),
        )


def buy(
    terms: Terms, offers: Offers, demand: Demand, supply: Supply, held: Bools
) -> tuple[Orders, pd.DataFrame]:
    """Return the purchases of the series that have `offers`, and the steps still to be settled."""
    rows = offers.days("row")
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
    return Orders(pd.concat([lines, *gaps]), offers, by_offer), steps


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
