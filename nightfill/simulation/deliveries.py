"""When replayed orders arrive, and how much of them: as the shop's own orders did at the time."""

from datetime import date, timedelta

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.ordering.inventory.open_transfers import transfers_on
from nightfill.ordering.inventory.position import NEVER
from nightfill.ordering.inventory.purchases import purchases_on
from nightfill.ordering.network.topology import Network
from nightfill.ordering.sourcing.calendars import DeliveryCalendar
from nightfill.ordering.sourcing.offers import Offers
from nightfill.ordering.terms import Terms, rows_of
from nightfill.simulation.scenario import BacktestScenario
from nightfill.simulation.schemas import LINE, TRANSFER

PRECEDENT_DAYS = 182  # Orders this far before the period still show how late a supplier is.


def real_lines(
    terms: Terms, first: date, days: int, series: pd.DataFrame, purchase_orders: pd.DataFrame
) -> pd.DataFrame:
    """Return the shop's lines up to the period's end, with the `days_late` of those that came."""
    lines = purchases_on(terms, first + timedelta(days), purchase_orders, rewind=True)
    came = lines.received > 0
    lines = lines.assign(
        row=rows_of(series, lines),
        ordered=(lines.ordered_day + days).astype(int),
        expected=(lines.due_day + days).astype(int),
        arrives=(lines.received_day.fillna(lines.due_day) + days).where(came, NEVER).astype(int),
        quantity=lines.units,
        delivered=lines.received,
    )
    lines = lines[
        (lines.row >= 0) & (lines.quantity > 0) & (came | (lines.outstanding > 0) & ~lines.lapsed)
    ]
    lines = lines[(lines.ordered >= -PRECEDENT_DAYS) | (lines.arrives >= 0)]
    lines = lines.sort_values(["ordered", "row", "supplier", "arrives", "quantity", "delivered"])

    quoted_days = lines.quoted_days.to_numpy(int)
    span = PRECEDENT_DAYS + days + int(quoted_days.max(initial=0))
    calendar = DeliveryCalendar(terms, first - timedelta(PRECEDENT_DAYS), lines, span)
    promised = calendar.arrival(lines.ordered.to_numpy() + PRECEDENT_DAYS, quoted_days)
    days_late = lines.arrives - (promised - PRECEDENT_DAYS)
    timed = (
        lines.received_day.notna() & (lines.arrives < NEVER) & (lines.ordered >= -PRECEDENT_DAYS)
    )
    return lines[LINE].assign(days_late=days_late.where(timed)).reset_index(drop=True)


def real_transfers(network: Network, days: int, transfers: pd.DataFrame) -> pd.DataFrame:
    """Return the shop's transfers that left before the period's end."""
    lines = transfers_on(network.terms, network.day + timedelta(days), transfers, rewind=True)
    lines = lines.assign(
        source_row=rows_of(network.keys, lines.assign(location=lines.supplier)),
        row=rows_of(network.keys, lines),
        leaves=lines.left_day + days,
        arrives=lines.received_day.fillna(lines.due_day) + days,
        quantity=lines.received + lines.outstanding * ~lines.lapsed,
    )
    lines = lines.query("source_row >= 0 and row >= 0 and quantity > 0 and leaves < @days")
    lines = lines.assign(row=network.sells_from[lines.row])[TRANSFER].sort_values(TRANSFER)
    return lines.astype(dict.fromkeys(TRANSFER[:-1], int))


def deliver(
    scenario: BacktestScenario, day: int, offers: Offers, orders: pd.DataFrame
) -> pd.DataFrame:
    """Return the lines that one day's orders become, which have a quantity and a unit_cost."""
    lines = delivery_outcomes(scenario, day, offers, orders)
    return lines.assign(delivered=units_delivered(lines.quantity.to_numpy(), lines))[LINE]


def units_delivered(quantity: Floats, outcome: pd.DataFrame) -> Floats:
    """Return the whole packs that come of some quantities."""
    pack_size = outcome.pack_size.to_numpy()
    return np.asarray((quantity / pack_size * outcome.share.to_numpy()).round() * pack_size)


def delivery_outcomes(
    scenario: BacktestScenario, day: int, offers: Offers, orders: pd.DataFrame
) -> pd.DataFrame:
    """Return one day's orders with their days, and the `share` of each that is delivered.

    `orders` has row, supplier and pack_size. Each is as late and as short as the shop's own
    nearest order for that series from that supplier. Without one, it is on time.
    """
    offer = ["row", "supplier", "pack_size"]
    quotes = offers.table.sort_values("lead_time_days").drop_duplicates(offer)
    orders = orders.merge(quotes[[*offer, "location", "lead_time_days"]], on=offer, how="inner")

    real = scenario.purchases.dropna(subset="days_late")
    nearest = real.iloc[np.argsort(abs(real.ordered.to_numpy() - day), kind="stable")]
    nearest = nearest.drop_duplicates(["row", "supplier"])
    precedent = orders[["row", "supplier"]].merge(nearest, on=["row", "supplier"], how="left")
    share = (precedent.delivered / precedent.quantity).fillna(1).clip(upper=1)

    due = (orders.lead_time_days + precedent.days_late.fillna(0)).clip(0).to_numpy(int)
    calendar = DeliveryCalendar(scenario.terms, scenario.date(day), orders, int(due.max(initial=0)))
    return orders.assign(
        ordered=day,
        expected=day + orders.lead_time_days,
        arrives=day + calendar.arrival(due, np.zeros_like(due)),
        share=share,
    )
