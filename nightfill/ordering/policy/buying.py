"""Purchases: choose the regular supplier, bridge gaps by dual sourcing, and size each line."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Ints
from nightfill.models.demand import Demand
from nightfill.ordering import schemas
from nightfill.ordering.inventory.position import Supply
from nightfill.ordering.joint.joint_replenishment import coupled
from nightfill.ordering.joint.pack_steps import steps_of
from nightfill.ordering.policy.constraints import Rule, decide
from nightfill.ordering.policy.dual_sourcing import cover_gaps, faster_offers
from nightfill.ordering.policy.due_dates import with_bookings
from nightfill.ordering.policy.safety_stock import Valuation, value_units
from nightfill.ordering.sourcing.offers import Offers
from nightfill.ordering.sourcing.supplier_choice import choose_offers
from nightfill.ordering.terms import Terms


@dataclass(frozen=True)
class Orders:
    """Some offers, and the lines that are ordered from them. A line's index is its offer's."""

    lines: pd.DataFrame
    offers: Offers

    def followed_by(self, others: "Orders") -> "Orders":
        """Return these orders and then the others."""
        later = others.lines.set_axis(others.lines.index + len(self.offers))
        return Orders(pd.concat([self.lines, later]), self.offers.followed_by(others.offers))


def buy(
    terms: Terms, offers: Offers, demand: Demand, supply: Supply, held: Bools
) -> tuple[Orders, pd.DataFrame, pd.DataFrame]:
    """Return the purchases, the coupled lines' steps, and the volumes."""
    rows = offers.days("row")
    offers, by_offer = with_bookings(offers, supply.take(rows))
    offers, regular, volumes = _choose(offers, demand, by_offer, terms)
    # A line that was moved to fill a load needs its old supplier until that load comes.
    may_help = (offers.table.supplier != offers.table.passed_over).to_numpy() | terms.pays_for_loads
    may_help &= ~held[rows]
    gaps, gap_steps, gap_units = [], [], np.zeros(len(offers))
    if (faster := np.flatnonzero(faster_offers(offers, regular) & may_help)).size:
        valuation, lines = cover_gaps(
            offers.take(faster),
            offers.take(regular[faster]),
            demand.take(rows[faster]),
            by_offer.take(faster),
            terms.costs,
        )
        lines = lines.set_axis(faster)
        gaps, gap_steps = [lines[lines.gap]], [_steps(terms, valuation, lines, lines.gap)]
        by_offer = by_offer.with_lines(gaps[0].assign(row=regular[gaps[0].index]))
        gap_units[regular[gaps[0].index]] = gaps[0].quantity

    chosen = np.unique(regular)
    valuation = value_units(
        offers.take(chosen), demand.take(rows[chosen]), by_offer.take(chosen), terms.costs
    )
    lines = decide(valuation, held[rows[chosen]]).set_axis(chosen)
    lines = lines.assign(
        position=lines.position - gap_units[chosen],
        rule_flags=lines.rule_flags | Rule.GAP_COVER.where(gap_units[chosen] > 0),
    )
    steps = pd.concat([_steps(terms, valuation, lines, ~lines.gap), *gap_steps], ignore_index=True)
    return Orders(pd.concat([lines, *gaps]), offers), steps, volumes


def _choose(
    offers: Offers, demand: Demand, supply: Supply, terms: Terms
) -> tuple[Offers, Ints, pd.DataFrame]:
    """Return the offers with the `regular` ones marked, each one's regular offer, and the volumes.

    `passed_over` names a cheaper supplier whose terms for a whole order lost it the series.
    """
    rows = offers.days("row")
    position = supply.position(offers.days("cover_days"))
    choice = choose_offers(offers, demand, offers.need(position), terms)
    series = np.searchsorted(rows[choice.regular], rows)
    regular, preferred = choice.regular[series], choice.preferred[series]
    cheaper = offers.table.supplier.iloc[preferred].set_axis(offers.table.index)
    passed_over = cheaper.where(regular != preferred, "")
    offers = offers.changed(regular=regular == np.arange(len(offers)), passed_over=passed_over)
    return offers, regular, choice.volumes


def _steps(terms: Terms, valuation: Valuation, lines: pd.DataFrame, among: Bools) -> pd.DataFrame:
    rows = np.flatnonzero(among & coupled(lines, terms.budgets))
    if not rows.size:
        return schemas.empty(schemas.STEPS)
    return steps_of(valuation.take(rows), lines.iloc[rows])
