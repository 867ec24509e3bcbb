"""Transfers under way: supply where they go, and no longer stock where they start."""

from datetime import date

import numpy as np
import pandas as pd

from nightfill.ordering.inventory.purchases import purchases_on
from nightfill.ordering.inventory.vanished_lines import as_orders
from nightfill.ordering.network.topology import Network
from nightfill.ordering.terms import Terms, days_until, look_up, plain_text, rows_of


def transfers_on(
    terms: Terms, day: date, transfers: pd.DataFrame, *, rewind: bool = False
) -> pd.DataFrame:
    """Return transfers as `purchases_on` returns purchase lines, with the source as the supplier.

    `left_day` is when the goods left the source, or NaN if they have yet to. Those that stay in
    one stock, such as from bin to bin or to its own web shop, are left out.
    """
    rows = plain_text(transfers).reset_index(drop=True)
    rows = rows[rows.source != delivered_to_stock(terms, rows).location].reset_index(drop=True)
    lead_days = look_up(terms.locations, rows.location).lead_time_days.fillna(0)
    usually_on = rows.shipped_on.fillna(rows.ordered_on) + pd.to_timedelta(lead_days, unit="D")
    orders = as_orders(rows).assign(expected_on=rows.expected_on.fillna(usually_on))
    lines = purchases_on(terms, day, orders, rewind=rewind)
    shipped_day = pd.Series(days_until(rows.shipped_on, day)).reindex(lines.index)
    # Goods that have arrived, or are too late to be awaited, are not at the source any more.
    gone = (lines.received > 0) | (lines.outstanding == 0) | lines.lapsed
    latest_day = lines.received_day.fillna(lines.due_day.clip(upper=-1))
    return lines.assign(transfer=True, left_day=shipped_day.fillna(latest_day.where(gone)))


def with_commitments(
    network: Network, stock: pd.DataFrame, transfers: pd.DataFrame | None
) -> pd.DataFrame:
    """Return counted stock with the units in each count that are `committed` to other locations.

    Those are transfers that had not left by then, and what web shops have sold or reserved since.
    """
    shops = np.flatnonzero(~network.holds_stock)
    taken = (stock.reserved + stock.sold_since_count).to_numpy()
    committed = network.add_up(shops, taken[shops])
    if transfers is not None:
        row = rows_of(network.keys, transfers.assign(location=transfers.supplier))
        counted = (row >= 0) & ~(transfers.left_day <= stock.count_day.to_numpy()[row])
        units = (transfers.received + transfers.outstanding)[counted]
        committed += np.bincount(row[counted], units, len(network))
    own = stock.filter(["on_hand", "expired", "reserved", "sold_since_count"])
    own = own.mul(network.holds_stock, axis=0)
    return stock.assign(**own, committed=committed.round(9))


def delivered_to_stock(terms: Terms, lines: pd.DataFrame) -> pd.DataFrame:
    """Return purchase lines or transfers, with those for a web shop going to its source."""
    shops = terms.locations[terms.locations.holds_stock == 0].set_index("location").supplied_by
    return lines.assign(location=lines.location.replace(shops.to_dict()))
