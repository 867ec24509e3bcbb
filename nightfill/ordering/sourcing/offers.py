"""Each series' valid offers: price tiers, lead time, protection interval and shortage cost."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.core.errors import InputError
from nightfill.core.spelling import some
from nightfill.history.series import KEY
from nightfill.ordering import schemas
from nightfill.ordering.sourcing.calendars import DeliveryCalendar
from nightfill.ordering.sourcing.landed_cost import (
    fits_no_load,
    freight_terms,
    landed_cost,
    load_problems,
)
from nightfill.ordering.sourcing.lead_time_learning import MEDIAN, SupplierPerformance
from nightfill.ordering.terms import (
    Terms,
    are_few,
    days_until,
    describe_series,
    look_up,
    match,
    supplied_places,
    valid_on,
)
from nightfill.settings.ordering import Costs, Currencies

DEFAULT_SERVICE_LEVEL = 0.95
"""What a line without a margin is ordered to, since nothing says what a lost sale costs."""
_OFFER = ["row", "supplier", "lead_time_days", "pack_size", "priority", "currency"]
"""Rows that agree in these are the price tiers of one offer."""
_STATED_ONCE = [
    "pack_size", "min_quantity", "lead_time_days", "priority", "supplier_sku", "duty_rate",
]  # fmt: skip


@dataclass(frozen=True)
class Offers:
    """Offers, one a row. The `table` is `schemas.OFFERS`.

    Its days count from the run date: the next order can be placed after `order_in_days` and arrives
    after `lead_time_days`. It must last for the protection interval, or cover: `cover_days`.
    """

    table: pd.DataFrame
    tier_units: Floats
    """Offer by tier: the quantity from which the tier holds, ascending; the last repeats."""
    tier_costs: Floats
    """Offer by tier: the cost of a unit in the shop's currency."""
    covers: Ints
    """Offer by `LEAD_LEVELS`: the cover in days, if the following order takes so long."""

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, column: str) -> Floats:
        return np.asarray(self.table[column].to_numpy(float))

    @property
    def backorder_share(self) -> Floats:
        """The share of customers who wait. The offers that earlier releases stored have none."""
        return np.broadcast_to(self.table.get("backorder_share", 0.0), len(self))

    def days(self, column: str) -> Ints:
        """Return a column of whole days."""
        return np.asarray(self.table[column].to_numpy(int))

    def take(self, rows: Ints | Bools) -> "Offers":
        """Return some of the offers."""
        table = self.table.iloc[rows].reset_index(drop=True)
        return Offers(table, self.tier_units[rows], self.tier_costs[rows], self.covers[rows])

    def changed(self, **columns: object) -> "Offers":
        """Return the offers with other values in some columns."""
        return replace(self, table=self.table.assign(**columns))

    def followed_by(self, others: "Offers") -> "Offers":
        """Return these offers and then the others."""
        return Offers(
            pd.concat([self.table, others.table], ignore_index=True),
            _stacked(self.tier_units, others.tier_units),
            _stacked(self.tier_costs, others.tier_costs),
            np.vstack([self.covers, others.covers]),
        )

    def unit_cost(self, quantities: Floats) -> Floats:
        """Return the cost of a unit at each of some quantities: offer by quantity."""
        reached = self.tier_units[:, None, 1:] <= quantities[:, :, None] + 1e-9
        return np.take_along_axis(self.tier_costs, reached.sum(axis=2), axis=1)

    def owed(self, position: Floats) -> Floats:
        """Return the units owed to customers that a position does not cover."""
        lacking: Floats = np.minimum(-position, np.asarray(self.table.get("owed", 0.0)))
        return lacking.round(9).clip(0)

    def need(self, position: Floats) -> Floats:
        """Return what a position lacks of the `min_stock`, or of what is owed to customers."""
        return np.asarray(np.fmax((self["min_stock"] - position).round(9), self.owed(position)))

    def round_up(self, units: Floats) -> Floats:
        """Return the smallest quantity that the supplier accepts and that holds `units`."""
        wanted = np.where(units > 1e-9, np.maximum(units, self["min_quantity"]), 0)
        return in_packs(wanted, self["pack_size"])


def _stacked(*tiers: Floats) -> Floats:
    """Return tables of tiers as one, in which the last tier repeats."""
    width = max(table.shape[1] for table in tiers)
    return np.vstack([table[:, np.arange(width).clip(max=table.shape[1] - 1)] for table in tiers])


def in_packs(units: Floats, pack_size: Floats) -> Floats:
    """Round up to whole packs. Float noise in a sum must not buy a whole further pack."""
    return np.asarray((np.ceil((units / pack_size).round(9)) * pack_size).round(9))


def whole_packs(units: Floats | pd.Series, pack_size: Floats | pd.Series) -> Floats:
    """Round down to whole packs."""
    return -in_packs(-np.asarray(units), np.asarray(pack_size)) + 0.0


def in_shop_terms(
    offers: pd.DataFrame, suppliers: pd.DataFrame, currencies: Currencies
) -> pd.DataFrame:
    """Return the `offers` table with its defaults filled in, and costs per unit in shop money."""
    offers = _with_terms_of_base(offers)
    rate = _rates(offers, currencies)
    if (unrated := rate.isna()).any():
        if not are_few(offers.sku[unrated].nunique(), offers.sku.nunique()):
            raise InputError("\n".join(missing_rates(offers, currencies)))
        # A cost of 0 holds the line.
        offers, rate = offers.assign(unit_cost=offers.unit_cost * ~unrated), rate.fillna(1)
    suppliers_lead = look_up(suppliers, offers.supplier).lead_time_days
    return offers.assign(
        rate=rate,
        unit_cost=(offers.unit_cost / offers.price_per.fillna(1) * rate).round(9),
        price_per=offers.price_per.fillna(1),
        pack_size=offers.pack_size.fillna(1),
        duty_rate=offers.duty_rate.fillna(0),
        from_quantity=np.fmax(offers.from_quantity, offers.min_quantity).fillna(0),
        lead_time_days=offers.lead_time_days.fillna(suppliers_lead),
        priority=offers.priority.fillna(np.inf),
        currency=offers.currency.replace("", currencies.shop),
    )


def missing_rates(offers: pd.DataFrame, currencies: Currencies) -> list[str]:
    """Return what to tell a person of each currency in `offers` that has no exchange rate."""
    unrated = offers[_rates(offers, currencies).isna()]
    return [
        f'offers, column currency: there is no rate for "{currency}" (sku {some(skus)}). Correct '
        f'it or, under [currencies] in nightfill.toml, set shop = "{currency}" if it is the '
        f'shop\'s own currency, or give its rate, for example rates = {{ "{currency}" = 0.92 }}.'
        for currency, skus in unrated.groupby("currency", observed=True).sku
    ]


def _rates(offers: pd.DataFrame, currencies: Currencies) -> pd.Series:
    return offers.currency.map({**currencies.rates, currencies.shop: 1.0, "": 1.0}).astype(float)


def _with_terms_of_base(offers: pd.DataFrame) -> pd.DataFrame:
    """Fill a price tier's blanks from the offer's first tier, as price lists state terms once.

    Where several first tiers disagree, such as a single and a case, the blank stays.
    """
    start = offers.from_quantity.fillna(0)
    if not (start > 0).any():
        return offers
    same_offer = [*KEY, "supplier", "valid_from", "valid_to"]
    offer = offers.groupby(same_offer, sort=False, dropna=False).ngroup()
    is_tier = start > start.groupby(offer).transform("min")

    def filled(column: pd.Series) -> pd.Series:
        of_base = column[~is_tier].groupby(offer)
        base = of_base.first()[of_base.nunique(dropna=False) == 1].reindex(offer)
        blank = is_tier & (column.isna() | (column == "")) & base.notna().to_numpy()
        return column.mask(blank, base.set_axis(column.index))

    return offers.assign(**{name: filled(offers[name]) for name in _STATED_ONCE})


def offers_on(terms: Terms, day: date, series: pd.DataFrame) -> Offers:
    """Return the series' valid offers, at their quoted lead times."""
    return offers_for(terms, day, describe_series(terms, day, series), SupplierPerformance())


def offers_for(
    terms: Terms, day: date, facts: pd.DataFrame, performance: SupplierPerformance
) -> Offers:
    """Return the valid offers of the series that `describe_series` has described.

    A location that another supplies has only the offers that name it, and none without stock.
    """
    rows = match(facts[KEY], terms.offers[valid_on(terms.offers, day)], within=["supplier"])
    if not (places := supplied_places(terms)).empty:
        stockless = rows.location.isin(places.location[places.holds_stock == 0])
        rows = rows[~(rows.general & rows.location.isin(places.location) | stockless)]
    table, tier_units, tier_costs = _with_tiers(rows, terms.accepted)
    table = table.join(freight_terms(terms.products, terms.suppliers, table))
    is_bought = (facts.ends_in_days > 0).to_numpy()[table.row.to_numpy(int)]
    misfits = (fits_no_load(table) & is_bought).to_numpy()
    holds = terms.accepted or are_few(table.sku[misfits].nunique(), table.sku.nunique())
    if problems := load_problems(terms.suppliers, table[misfits & (not holds)]):
        raise InputError("\n".join(problems))
    # A cost of 0 holds the line.
    table["unit_cost"], tier_costs = table.unit_cost * ~misfits, tier_costs * ~misfits[:, None]
    table = table.fillna(dict.fromkeys(schemas.LOAD_SHARES, 0.0)).assign(transfer=False)
    return scheduled(terms, day, facts, performance, table, tier_units, tier_costs)


def scheduled(
    terms: Terms,
    day: date,
    facts: pd.DataFrame,
    performance: SupplierPerformance,
    table: pd.DataFrame,
    tier_units: Floats,
    tier_costs: Floats,
) -> Offers:
    """Return a `table` of offers with their dates, and with what a lost sale costs."""
    table = table.join(facts[schemas.SERIES_FACTS].drop(columns=KEY), on="row")
    supplier = look_up(terms.suppliers, table.supplier)
    quoted_days = table.lead_time_days.to_numpy()
    leads = performance.lead_days(table.supplier, quoted_days)

    calendar = DeliveryCalendar(terms, day, table, int(leads.max(initial=0)))
    order_in_days, arrival, following = calendar.review_cycle(0, leads[:, MEDIAN])
    covers = np.column_stack([calendar.protected_until(arrival, following, n) for n in leads.T])

    cost = landed_cost(table)
    clearance = table.marked_down & (table.net_price <= cost) & ~table.transfer
    priced = (table.net_price > cost) | clearance
    table = table.assign(
        min_quantity=tier_units[:, 0],
        # `propose` fills these in once it knows the stock.
        **dict.fromkeys(["for_inner_pack", "regular", "ordered_today"], False),
        owed=0.0,
        guard_limit=np.inf,
        passed_over="",
        min_order_value=supplier.min_order_value.fillna(0),
        order_cost=supplier.order_cost.fillna(0),
        deposit_share=supplier.deposit_share.fillna(0),
        fill_rate=performance.fill_rate(table.supplier),
        quoted_days=quoted_days,
        usual_days=leads[:, MEDIAN],
        slowest_days=leads[:, -1],
        order_day=order_in_days == 0,
        order_in_days=order_in_days,
        next_order_days=following,
        lead_time_days=arrival,
        cover_days=covers[:, MEDIAN],
        priced=priced,
        clearance=clearance,
        shortage_cost=lost_sale_cost(table.net_price, cost, terms.costs) * ~clearance,
        service_target=table.service_target.where(
            priced | table.service_target.notna(), DEFAULT_SERVICE_LEVEL
        ).mask(clearance),
    )
    return Offers(table[schemas.OFFERS], tier_units, tier_costs, covers)


def lost_sale_cost(
    net_price: Floats | pd.Series, unit_cost: Floats | pd.Series, costs: Costs
) -> Floats:
    """Return what each unit of demand that finds no stock costs.

    Without a margin the service level sets the quantity. The cost then stands in for the margin
    where lines compete for a budget, or a lost sale is weighed against waste.
    """
    margin = net_price - unit_cost
    return np.where(margin > 0, margin * costs.lost_margin_share, unit_cost)


def _with_tiers(rows: pd.DataFrame, accepted: bool) -> tuple[pd.DataFrame, Floats, Floats]:
    """Fold the rows of each offer into one. Of two prices for a tier, the newer holds."""
    untimed = rows.lead_time_days.isna()
    if untimed.any() and (accepted or are_few(rows.sku[untimed].nunique(), rows.sku.nunique())):
        # A cost of 0 holds the line.
        rows = rows.fillna({"lead_time_days": 0}).assign(unit_cost=rows.unit_cost * ~untimed)
    elif untimed.any():
        first = rows[untimed].sort_values(["supplier", "sku"]).iloc[0]
        raise InputError(
            f'offers, column lead_time_days: supplier "{first.supplier}" has no lead time for sku '
            f'"{first.sku}". Give it in days, on the offer or in the suppliers table.'
        )
    age = -np.nan_to_num(days_until(rows.valid_from, date.min))
    order = [*_OFFER, "from_quantity", "age", "unit_cost", "supplier_sku", "price_per"]
    rows = rows.assign(age=age).sort_values(order).drop_duplicates([*_OFFER, "from_quantity"])
    first = np.flatnonzero(~rows.duplicated(_OFFER))
    last = np.append(first[1:], len(rows))[: len(first)] - 1
    tiers = np.minimum(first[:, None] + np.arange((last - first).max(initial=0) + 1), last[:, None])
    columns = [*_OFFER, *KEY, "general", "supplier_sku", "rate", "price_per", "unit_cost"]
    table = rows[[*columns, "duty_rate"]].iloc[first].reset_index(drop=True)
    return table, rows.from_quantity.to_numpy()[tiers], rows.unit_cost.to_numpy()[tiers]
