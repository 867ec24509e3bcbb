"""What any quantity of one series would cost and bring, for a buyer who weighs an edit."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd

from nightfill.core.errors import InputError
from nightfill.models.demand import Demand
from nightfill.ordering.inventory.position import Supply
from nightfill.ordering.policy.constraints import gain_of, largest_order
from nightfill.ordering.policy.dual_sourcing import value_instead
from nightfill.ordering.policy.safety_stock import value_units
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


class LinePricer:
    """One series' offers, the regular one first, with the supply that the night saw."""

    def __init__(self, day: date, offers: Offers, supply: Supply, costs: Costs) -> None:
        self._day, self._offers, self._supply, self._costs = day, offers, supply, costs

    @property
    def offers(self) -> pd.DataFrame:
        """The offers' terms and dates."""
        table = self._offers.table
        return table.assign(expected_on=dates(self._day, table.lead_time_days))

    def demand_for(self, own: Demand) -> Demand:
        """Return the demand that the series orders for, given its own."""
        return own

    def terms(self, quantity: float, supplier: str | None = None) -> Quote:
        """Return the terms of a quantity from a supplier, by default the regular one."""
        offer, supply = self._choose(supplier)
        row = offer.table.iloc[0]
        position = supply.position(offer.days("cover_days"))
        ended = row.lead_time_days >= row.ends_in_days
        most = largest_order(offer, position, offer["lead_time_days"])[0]
        smallest = offer.round_up(np.array([1e-6]))[0]
        headroom = row.max_stock - position[0] if row.max_stock else offer.owed(position)[0]
        too_many, too_few = quantity > headroom + 1e-9, quantity < row.min_quantity
        odd = abs(in_packs(np.array(quantity), row.pack_size) - quantity) > 1e-9
        rules = {
            "The product is discontinued or replaced before it would arrive.": ended,
            f"It would take the position above the max_stock of {row.max_stock:g}.": too_many,
            f"It is not a whole number of packs of {row.pack_size:g}.": odd,
            f"It is under the minimum quantity of {row.min_quantity:g}.": too_few,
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

    def gain(self, demand: Demand, quantity: float, supplier: str | None = None) -> float:
        """Return the money that a quantity is expected to save, against ordering nothing."""
        (offer, supply), (regular, _) = self._choose(supplier), self._choose(None)
        demand = self.demand_for(demand)
        if offer.table.regular.iloc[0]:
            valuation = value_units(offer, demand, supply, self._costs)
        else:
            valuation = value_instead(offer, regular, demand, supply, self._costs)
        position = supply.position(offer.days("cover_days"))
        need, quantities = offer.need(position), np.array([[quantity]], float)
        tier_saving = quantity * (offer["unit_cost"] - offer.unit_cost(quantities))
        return float((gain_of(valuation, need, quantities) + tier_saving)[0, 0])

    def projection(
        self, demand: Demand, quantity: float, supplier: str | None = None, days: int = 28
    ) -> pd.DataFrame:
        """Return each day's deliveries and closing stock, were demand to equal its mean."""
        offer, supply = self._choose(supplier)
        units = np.array([quantity], float)
        supply = supply.with_delivery(offer.days("lead_time_days"), units, units)
        due_days = supply.due_days[0].clip(max=days)
        arriving = np.bincount(due_days, supply.ordered[0], days + 1)[:days]
        sold = self.demand_for(demand).take(np.zeros(days, int)).total_mean(np.arange(1, days + 1))
        net = supply.stock[0] + arriving.cumsum() - sold
        lost = np.maximum.accumulate(-net).clip(0)
        ahead = dates(self._day, pd.Series(range(days)))
        return pd.DataFrame({"date": ahead, "arriving": arriving, "stock": net + lost})

    def _choose(self, supplier: str | None) -> tuple[Offers, Supply]:
        table = self._offers.table
        rows = np.flatnonzero(table.regular if supplier is None else table.supplier == supplier)[:1]
        if not rows.size:
            who = "No supplier has a" if supplier is None else f"{supplier} has no"
            raise InputError(f"{who} valid offer for this product at this location.")
        return self._offers.take(rows), self._supply.take(rows)
