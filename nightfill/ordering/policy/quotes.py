"""What any quantity of one series would cost and bring, for a buyer who weighs an edit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nightfill.core.arrays import Ints
from nightfill.core.errors import InputError
from nightfill.models.demand import Demand
from nightfill.ordering.inventory.position import Supply
from nightfill.ordering.inventory.projection import InventoryProjection, daily_projection
from nightfill.ordering.policy.constraints import gain_of, headroom, largest_order
from nightfill.ordering.policy.dual_sourcing import delivered_on, value_instead
from nightfill.ordering.policy.due_dates import booked_ahead, with_bookings
from nightfill.ordering.policy.safety_stock import value_units
from nightfill.ordering.sourcing.landed_cost import landed_cost
from nightfill.ordering.sourcing.lead_time_learning import LONGEST_LEAD_DAYS
from nightfill.ordering.sourcing.offers import Offers, in_packs
from nightfill.ordering.terms import dates
from nightfill.settings.ordering import Costs


@dataclass(frozen=True)
class Quote:
    """An order line as its supplier would take it."""

    supplier: str
    quantity: float
    packs: float
    unit_cost: float
    value: float
    expected_on: date
    supplier_sku: str
    currency: str
    supplier_unit_cost: float
    price_per: float
    problems: list[str]
    """The rules that the quantity breaks, in words."""
    nearest: float
    """The closest quantity that breaks none."""


class Line(NamedTuple):
    """One of today's lines for a series. Without a supplier or a date, it has the regular ones."""

    quantity: float
    supplier: str | None = None
    due_on: date | None = None


class LinePricer:
    """One series' offers or its transfer, the regular one first, with the supply before today."""

    def __init__(self, day: date, offers: Offers, supply: Supply, costs: Costs) -> None:
        self._day, self._offers, self._supply, self._costs = day, offers, supply, costs

    @property
    def offers(self) -> pd.DataFrame:
        """The terms and dates of the suppliers' offers."""
        table = self._offers.table[~self._offers.table.transfer]
        expected_on = dates(self._day, table.lead_time_days)
        return table.assign(expected_on=expected_on, landed_cost=landed_cost(table))

    def lots(self) -> list[dict[str, Any]]:
        """Return each dated lot's `expires_on`, its free `units`, and how many stay `unsold`."""
        if not (dated := self._supply.dated):
            return []
        lots = zip(
            dated.expiry_days[0], dated.units[0], np.diff(dated.unsold[0], prepend=0), strict=True
        )
        return [
            {"expires_on": self._day + timedelta(int(day) - 1), "units": units, "unsold": unsold}
            for day, units, unsold in lots
            if units > 0
        ]

    def can_supply(self, supplier: str | None = None) -> bool:
        """Whether a supplier, or by default anybody, has an offer or a transfer for the series."""
        return bool(self._rows_of(supplier).size)

    def demand_for(self, own: Demand) -> Demand:
        """Return the demand that the series orders for, given its own."""
        return own

    def terms(
        self, quantity: float, supplier: str | None = None, due_on: date | None = None
    ) -> Quote:
        """Return the terms of a quantity from a supplier, by default the regular one."""
        offer, supply = self._choose(supplier, due_on)
        row = offer.table.iloc[0]
        position = supply.position(offer.days("cover_days"))
        ended = row.lead_time_days >= row.ends_in_days
        ahead = booked_ahead(offer, supply)
        most = largest_order(offer, position, offer["lead_time_days"], ahead)[0]
        smallest = offer.round_up(np.array([1e-6]))[0]
        too_many = quantity > headroom(offer, position, ahead)[0] + 1e-9
        too_few = quantity < row.min_quantity
        odd = abs(in_packs(np.array(quantity), row.pack_size) - quantity) > 1e-9
        too_soon = due_on is not None and row.lead_time_days < min(row.quoted_days, row.usual_days)
        rules = {
            "The product is discontinued or replaced before it would arrive.": ended,
            f"It would take the position above the max_stock of {row.max_stock:g}.": too_many,
            f"It is not a whole number of packs of {row.pack_size:g}.": odd,
            f"It is under the minimum quantity of {row.min_quantity:g}.": too_few,
            f"It is asked for sooner than the lead time of {row.quoted_days:g} days.": too_soon,
        }
        whole = round(np.floor(quantity / row.pack_size + 0.5) * row.pack_size, 9)
        unit_cost = float(offer.unit_cost(np.array([[quantity]]))[0, 0])
        return Quote(
            supplier=row.supplier,
            quantity=quantity,
            packs=round(float(quantity / row.pack_size), 9),
            unit_cost=unit_cost,
            value=round(quantity * unit_cost, 6),
            expected_on=self._day + timedelta(int(row.lead_time_days)),
            supplier_sku=row.supplier_sku,
            currency=row.currency,
            supplier_unit_cost=round(float(unit_cost / row.rate), 6),
            price_per=float(row.price_per),
            problems=[text for text, broken in rules.items() if broken and quantity > 0],
            nearest=float(min(max(whole, smallest), most)) if quantity > 0 else 0.0,
        )

    def gain(self, demand: Demand, line: Line, others: Sequence[Line] = ()) -> float:
        """Return the money that a line is expected to save, beside the series' `others` of today.

        As in the night, a line that bridges a gap is valued without those that end the gap.
        """
        (offer, supply), (regular, _) = self._choose(*line[1:]), self._choose(None)
        demand, is_regular = self.demand_for(demand), offer.table.regular.iloc[0]
        last_day = np.inf if is_regular else offer["lead_time_days"][0]
        supply = self._with_lines(supply, others, last_day)
        if is_regular:
            valuation = value_units(offer, demand, supply, self._costs)
        else:
            valuation = value_instead(offer, regular, demand, supply, self._costs)
        offer = valuation.offers
        position = supply.position(offer.days("cover_days"))
        need, quantities = offer.need(position), np.array([[line.quantity]], float)
        tier_saving = line.quantity * (offer["unit_cost"] - offer.unit_cost(quantities))
        tier_saving *= 1 + offer["duty_rate"]
        return float((gain_of(valuation, need, quantities) + tier_saving)[0, 0])

    def projection(
        self, demand: Demand, lines: Sequence[Line], days: int, moved_out: float = 0
    ) -> pd.DataFrame:
        """Return the `daily_projection` with today's lines, if nothing more is ordered."""
        offer, supply = self._choose(None)[0], self._supply.take(self._rows_of(None)[:1])
        supply = self._with_lines(replace(supply, stock=supply.stock - moved_out), lines)
        cycle = offer.days("lead_time_days"), offer.days("cover_days")
        shelf = InventoryProjection(supply, *cycle, offer["shelf_life_days"], offer.backorder_share)
        figures = daily_projection(shelf, self.demand_for(demand), days)
        return pd.DataFrame({"date": dates(self._day, pd.Series(range(days))), **figures})

    def _with_lines(
        self, supply: Supply, lines: Sequence[Line], last_day: float = np.inf
    ) -> Supply:
        """Add the lines that arrive by a day. One from another store has no offer."""
        table = self._offers.table
        for quantity, supplier, due_on in lines:
            rows = self._rows_of(supplier)
            due_day = (due_on - self._day).days if due_on else table.lead_time_days.iloc[rows[0]]
            fill_rate = table.fill_rate.iloc[rows[0]] if rows.size else 1
            if due_day <= last_day:
                units = np.array([quantity], float)
                supply = supply.with_delivery(np.array([due_day], int), units, units * fill_rate)
        return supply

    def _rows_of(self, supplier: str | None) -> Ints:
        table = self._offers.table
        return np.flatnonzero(table.regular if supplier is None else table.supplier == supplier)

    def _choose(self, supplier: str | None, due_on: date | None = None) -> tuple[Offers, Supply]:
        rows = self._rows_of(supplier)[:1]
        if not rows.size:
            who = "No supplier has a" if supplier is None else f"{supplier} has no"
            raise InputError(f"{who} valid offer for this product at this location.")
        if due_on and not 0 <= (due_on - self._day).days <= LONGEST_LEAD_DAYS:
            last = self._day + timedelta(LONGEST_LEAD_DAYS)
            raise InputError(f"Expected a delivery from {self._day} to {last}, got {due_on}.")
        offer = self._offers.take(rows)
        if due_on and (days := (due_on - self._day).days) != offer["lead_time_days"][0]:
            offer = delivered_on(offer, np.array([days]))
        return offer, with_bookings(offer, self._supply.take(rows))[1]
