"""Open lines that have vanished from the ERP's export: were they received, or are they to come?

An export of open lines drops each line that arrives. One that is empty, cut short or limited to
recent dates drops lines that have not. The stock counts tell the two apart.
"""

from datetime import date

import numpy as np
import pandas as pd

from nightfill.history.series import KEY
from nightfill.ordering.inventory.purchases import purchases_on
from nightfill.ordering.terms import Terms, plain_text

SHARE_FOR_EARLY = 0.5
"""Before a line is due, the stock must rise by this share of it. A return is no delivery."""
_LINE = ["order_id", *KEY]
_RENUMBERED = [*KEY, "supplier", "ordered_on", "quantity"]


def as_orders(rows: pd.DataFrame) -> pd.DataFrame:
    """Return rows of `purchase_orders` or of `transfers` under the former's column names."""
    if "transfer_id" not in rows:
        return rows
    renamed = rows.rename(columns={"transfer_id": "order_id", "source": "supplier"})
    return renamed.assign(ordered_on=rows.ordered_on.fillna(rows.shipped_on))


def open_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of which something is still to come."""
    is_placed = ~rows.status.isin(["draft", "cancelled", "closed"])
    return plain_text(rows[is_placed & (_received(rows) < _units(rows))])


def unlisted(awaited: pd.DataFrame, listed: pd.DataFrame) -> pd.DataFrame:
    """Return the lines `awaited` last night that are not `listed` tonight, in any status.

    `explained` is what the listed ones of the same series have received since.
    """
    if awaited.empty:
        return awaited.assign(explained=0.0)
    listed = plain_text(listed[listed.sku.isin(awaited.sku.unique())])
    # Transfers may have no number. Their date then tells them apart.
    listed, ours = (
        rows.assign(order_id=rows.order_id.mask(rows.order_id == "", rows.ordered_on.astype("str")))
        for rows in (listed, awaited)
    )
    is_new = ~_among(listed, ours, _LINE)
    is_listed = _among(ours, listed, _LINE) | _among(ours, listed[is_new], _RENUMBERED)
    now, then = (
        rows.assign(units=_received(rows)).groupby(_LINE).units.sum() for rows in (listed, ours)
    )
    explained = (now - then).clip(lower=0).groupby(KEY).sum().rename("explained")
    return awaited[~is_listed].join(explained, on=KEY).fillna({"explained": 0.0})


def inflow(
    spans: pd.DataFrame, opening: pd.DataFrame, closing: pd.DataFrame, sales: pd.DataFrame
) -> pd.Series:
    """Return the units that came in for each series between its counts of `start` and `end`.

    inflow = closing count - opening count + sales between them
    """

    def counted(stock: pd.DataFrame, column: str) -> pd.Series:
        totals = stock.groupby([*KEY, "date"]).on_hand.sum()
        return spans.join(totals, on=[*KEY, column]).on_hand.fillna(0)

    sold = spans.reset_index(names="span").merge(sales, on=KEY, how="inner")
    sold = sold[(sold.date > sold.start) & (sold.date <= sold.end)].groupby("span").quantity.sum()
    units = counted(closing, "end") - counted(opening, "start")
    return units.add(sold, fill_value=0).where(spans.start <= spans.end).round(6)


def still_awaited(terms: Terms, day: date, lines: pd.DataFrame) -> pd.DataFrame:
    """Return the vanished lines that have not arrived. Those that should show are `in_doubt`.

    Each line has the `inflow` of its series since last night and `since_order`, and says whether
    it has been `counted` since it vanished. In an `ordinary` export, which lists only open lines,
    one that was due has arrived unless the stock shows that nothing came since it was ordered.
    """
    lines = lines.reset_index(drop=True)
    state = purchases_on(terms, day, lines).query("not lapsed").sort_values("due_day")
    lines, is_due = lines.loc[state.index], state.due_day < 0
    ahead = state.groupby(KEY).outstanding.cumsum() - state.outstanding
    came = lines.inflow - lines.explained - ahead
    arrived = (came >= SHARE_FOR_EARLY * state.outstanding) | (is_due & (came > 0))
    # What a warehouse sends on at once never shows in its count.
    nothing_came = (lines.since_order == 0) & ~lines.location.isin(terms.locations.supplied_by)
    arrived |= lines.ordinary & ~lines.in_doubt & lines.counted & is_due & ~nothing_came
    return lines.assign(in_doubt=lines.in_doubt | lines.counted | ~lines.ordinary)[~arrived]


def _units(rows: pd.DataFrame) -> pd.Series:
    return rows.quantity * rows.unit_size.fillna(1)


def _received(rows: pd.DataFrame) -> pd.Series:
    is_complete = (rows.status == "closed") | rows.received_on.notna()
    return (rows.received * rows.unit_size.fillna(1)).fillna(_units(rows) * is_complete)


def _among(rows: pd.DataFrame, others: pd.DataFrame, columns: list[str]) -> pd.Series:
    found = pd.MultiIndex.from_frame(rows[columns]).isin(pd.MultiIndex.from_frame(others[columns]))
    return pd.Series(np.asarray(found), rows.index)
