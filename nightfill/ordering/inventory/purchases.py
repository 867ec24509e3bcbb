"""Purchase lines as they stand on the morning of a run."""

from datetime import date

import numpy as np
import pandas as pd

from nightfill.history.series import KEY
from nightfill.ordering import schemas
from nightfill.ordering.inventory.counts import last_count_dates
from nightfill.ordering.inventory.lots import LIVES_FOLLOWED
from nightfill.ordering.terms import Terms, days_until, look_up, match, plain_text, valid_on

MEMORY_DAYS = 3 * 365  # Older lines would weigh under an eighth in lead-time learning.
_CASE = [*KEY, "supplier", "units"]


def purchases_on(
    terms: Terms, day: date, purchase_orders: pd.DataFrame, *, rewind: bool = False
) -> pd.DataFrame:
    """Return the `PURCHASE_LINES` that have been placed. The index is each one's position.

    A receipt dated `day` or later has not happened yet, so its line is open. With `rewind`,
    lines ordered from `day` on do not exist yet either.
    """
    ordered_day = days_until(purchase_orders.ordered_on, day)
    recent = np.fmax(ordered_day, days_until(purchase_orders.expected_on, day)) >= -MEMORY_DAYS
    # Cancelling the rest of a line does not take back what has arrived.
    void = (purchase_orders.status == "cancelled") & ~(purchase_orders.received > 0)
    placed = (purchase_orders.status != "draft") & ~void & ((ordered_day < 0) | (not rewind))
    kept = np.flatnonzero(placed & recent)
    rows = plain_text(purchase_orders.iloc[kept]).reset_index(drop=True)

    ordered_day, due_day = days_until(rows.ordered_on, day), days_until(rows.expected_on, day)
    received_day = days_until(rows.received_on, day)
    unit_size = rows.unit_size.fillna(1)
    cancelled = rows.status == "cancelled"
    units = rows.quantity.mask(cancelled, rows.received) * unit_size
    reopened = received_day >= 0
    closed = ((rows.status == "closed") | cancelled) & ~reopened
    # Without a received quantity, a receipt or a closed line is taken to be complete.
    received = (rows.received * unit_size).fillna(units * (closed | (received_day < 0))) * ~reopened
    outstanding = (units - received).clip(lower=0) * ~closed

    quote = _quotes(terms, day, rows.assign(units=units))
    promised_days = pd.Series(due_day - ordered_day).clip(lower=0)
    quoted_days = quote.lead_time_days.fillna(promised_days).fillna(0)
    due_day = np.where(reopened & (not rewind), received_day, due_day)
    due_day = np.where(np.isnan(due_day), ordered_day + quoted_days, due_day)
    value = (received + outstanding) * quote.unit_cost.fillna(0)
    lines = rows[["order_id", *KEY, "supplier"]].assign(
        transfer=False,
        ordered_day=ordered_day,
        due_day=due_day,
        received_day=np.where(reopened, np.nan, received_day),
        units=units,
        received=received,
        outstanding=outstanding,
        delivered_share=(received / units).clip(upper=1).where(closed & rows.received.notna()),
        quoted_days=quoted_days,
        promised_days=promised_days,
        unit_cost=quote.unit_cost.fillna(0),
        value=rows["value"].fillna(value) if "value" in rows else value,
        lapsed=(outstanding > 0) & (-due_day > quoted_days + terms.ordering.overdue_days),
    )
    return lines[schemas.PURCHASE_LINES].set_axis(kept)


def unsettled(
    terms: Terms, day: date, lines: pd.DataFrame, count_dates: pd.DataFrame
) -> pd.DataFrame:
    """Return the lines that are open, or too recent to be counted, paid for or spoiled."""
    # A web shop's own count says nothing: its goods are in its source's.
    web_shops = terms.locations.location[terms.locations.holds_stock == 0]
    counts = last_count_dates(day, count_dates)
    counted_on = look_up(counts[~counts.location.isin(web_shops)], lines.location).date
    payment_days = np.nanmax(terms.suppliers.payment_days.to_numpy(float), initial=0)
    settled_day = np.minimum(days_until(counted_on, day), -payment_days)
    life_days = look_up(terms.products, lines.sku).shelf_life_days.to_numpy(float)
    settled_day = np.minimum(settled_day, -LIVES_FOLLOWED * np.nan_to_num(life_days))
    is_past = lines.received_day.fillna(lines.due_day) < settled_day
    return lines[(lines.outstanding > 0) | ~is_past]


def _quotes(terms: Terms, day: date, lines: pd.DataFrame) -> pd.DataFrame:
    """Return each line's lead time and cost by its supplier's offer, as the ERP lists neither."""
    if lines.empty:
        return pd.DataFrame(columns=["lead_time_days", "unit_cost"], dtype=float)
    # Years of lines repeat a few quantities of each series.
    case = lines.groupby(_CASE, sort=False, dropna=False).ngroup().to_numpy()
    cases = lines[_CASE][~pd.Index(case).duplicated()].reset_index(drop=True)
    return _quotes_of_cases(terms, day, cases).iloc[case].set_axis(lines.index)


def _quotes_of_cases(terms: Terms, day: date, lines: pd.DataFrame) -> pd.DataFrame:
    offers = terms.offers[terms.offers.sku.isin(lines.sku.unique())]
    offers = offers.assign(valid=valid_on(offers, day))
    columns = ["valid", "from_quantity", "unit_cost", "lead_time_days"]
    pairs = match(lines[[*KEY, "supplier"]], offers[[*KEY, "supplier", *columns]])
    reached = pairs.from_quantity <= lines.units.to_numpy()[pairs.row]
    pairs["tier"] = pairs.from_quantity.where(reached, -pairs.from_quantity)
    best = pairs.sort_values(["valid", "tier", "unit_cost", "lead_time_days"])
    quote = best.drop_duplicates("row", keep="last").set_index("row").reindex(lines.index)
    suppliers_lead = terms.suppliers.set_index("supplier").lead_time_days
    lead_days = quote.lead_time_days.fillna(lines.supplier.map(suppliers_lead))
    unit_cost = quote.unit_cost.fillna(lines.sku.map(offers.groupby("sku").unit_cost.max()))
    return pd.DataFrame({"lead_time_days": lead_days, "unit_cost": unit_cost}, dtype=float)
