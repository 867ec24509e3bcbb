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
_NOISE_SHARE = 0.1
"""Returns and breakage may move the stock by this share of a line."""
_FEWEST_OF_A_CUT, _SHARE_OF_A_CUT = 3, 0.2
_LINE = ["order_id", *KEY]
_DELIVERY = [*_LINE, "ordered_on"]
_DAYS_TO_LIST = 14  # An order may be dated so long before an export first lists it.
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

    `receipts` is what the listed ones of the same series have received since.
    """
    if awaited.empty:
        return awaited.assign(receipts=0.0)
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
    receipts = (now - then).clip(lower=0).groupby(KEY).sum().rename("receipts")
    return awaited[~is_listed].join(receipts, on=KEY).fillna({"receipts": 0.0})


def looks_cut(was_open: pd.DataFrame, gone: pd.DataFrame, day: date) -> bool:
    """Whether more lines left an export before they were due than suppliers deliver early."""
    early, pending = ((rows.expected_on >= pd.Timestamp(day)).sum() for rows in (gone, was_open))
    return bool(early >= max(_FEWEST_OF_A_CUT, _SHARE_OF_A_CUT * pending))


def lacks_many(gone: pd.DataFrame) -> bool:
    """Whether more of a night's judged lines left without their goods than buyers cancel."""
    return bool(gone.in_doubt.mean() >= _SHARE_OF_A_CUT)


def counted(spans: pd.DataFrame, stock: pd.DataFrame, on: str) -> pd.Series:
    """Return each series' count for the date in its column `on`."""
    totals = stock.groupby([*KEY, "date"]).on_hand.sum()
    return spans.join(totals, on=[*KEY, on]).on_hand.fillna(0)


def inflow(
    spans: pd.DataFrame, opening: pd.Series, stock: pd.DataFrame, sales: pd.DataFrame
) -> pd.Series:
    """Return the units that came in for each series between its counts of `start` and `end`.

    inflow = closing count - opening count + sales between them
    """
    sold = spans.reset_index(names="span").merge(sales, on=KEY, how="inner")
    sold = sold[(sold.date > sold.start) & (sold.date <= sold.end)].groupby("span").quantity.sum()
    units = counted(spans, stock, "end") - opening
    return units.add(sold, fill_value=0).where(spans.start <= spans.end).round(6)


def returned_by(spans: pd.DataFrame, sales: pd.DataFrame) -> pd.Series:
    """Return the units that customers brought back for each series, dated up to its `start`."""
    returns = spans.reset_index(names="span").merge(sales[sales.quantity < 0], on=KEY, how="inner")
    units = -returns[returns.date <= returns.start].groupby("span").quantity.sum()
    return units.reindex(spans.index, fill_value=0.0)


def last_known_date(lines: pd.DataFrame) -> pd.Series:
    """Return when each line's goods most likely came, going by the ERP alone."""
    return lines[["ordered_on", "expected_on", "received_on"]].max(axis=1)


def deliveries_of(gone: pd.DataFrame) -> pd.DataFrame:
    """Return the `units` of vanished lines, and the date `came_on` to which they are put down."""
    return gone[[*_DELIVERY, "came_on"]].assign(units=_units(gone))


def receipts_of(listed: pd.DataFrame) -> pd.DataFrame:
    """Return the same for what the lines of an export have received."""
    rows = listed[_DELIVERY].assign(came_on=last_known_date(listed), units=_received(listed))
    return rows[rows.units > 0]


def remembered(deliveries: pd.DataFrame, awaited: pd.DataFrame, day: date) -> pd.DataFrame:
    """Return the deliveries that could still be mistaken for those of an open line."""
    deliveries = deliveries.drop_duplicates(_DELIVERY, keep="last")
    oldest = deliveries.join(awaited.groupby(KEY).ordered_on.min().rename("oldest"), on=KEY).oldest
    since = oldest.fillna(pd.Timestamp(day)) - pd.Timedelta(days=_DAYS_TO_LIST)
    return deliveries[deliveries.came_on >= since]


def accounted_for(lines: pd.DataFrame, since: pd.Series, deliveries: pd.DataFrame) -> pd.Series:
    """Return what each line has received, and the other lines of its series after `since`."""
    others = deliveries.drop_duplicates(_DELIVERY, keep="last")
    pairs = lines[_DELIVERY].assign(since=since).reset_index(names="line")
    pairs = pairs.merge(others, on=KEY, how="inner", suffixes=("", "_other"))
    is_own = (pairs.order_id == pairs.order_id_other) & (pairs.ordered_on == pairs.ordered_on_other)
    units = pairs[~is_own & (pairs.came_on > pairs.since)].groupby("line").units.sum()
    return _received(lines).add(units, fill_value=0)


def judged(terms: Terms, day: date, lines: pd.DataFrame) -> pd.DataFrame:
    """Return the vanished lines that have not lapsed, with the units `to_come`.

    Each line has the `inflow` of its series since the first of them vanished, and the `surplus`
    since its order that no other line accounts for. It says whether it has been `counted` since
    it vanished. The inflow is dealt out anew each night, so a line that is listed again, or a
    count that is mended, corrects the others.

    An `ordinary` export lists only open lines, so one that left it is `closed` by a short
    delivery too or, once due, by a surplus. Any other is `in_doubt`.
    """
    lines = lines.reset_index(drop=True)
    is_plain = lines.ordinary & ~lines.in_doubt
    state = purchases_on(terms, day, lines).assign(is_open=~lines.closed, is_odd=~is_plain)
    state = state.query("not (lapsed and is_open)").sort_values(["is_open", "is_odd", "due_day"])
    lines, is_due, units = lines.loc[state.index], state.due_day < 0, state.outstanding
    ahead = state.groupby(KEY).outstanding.cumsum() - units
    came = (lines.inflow - lines.explained - ahead).fillna(0)
    # What a warehouse sends on at once never shows in its count.
    passes_on = lines.location.isin(terms.locations.supplied_by)
    nothing_came = (lines.surplus <= _NOISE_SHARE * units) & ~passes_on
    shows = (came >= SHARE_FOR_EARLY * units) | is_due & (
        (came > _NOISE_SHARE * units) | lines.counted & ~nothing_came
    )
    closed = lines.closed | (shows & ~state.is_odd)
    to_come = (units - came).where(came >= _NOISE_SHARE * units, units)
    return lines.assign(
        closed=closed,
        to_come=to_come.where(~closed & (to_come > _NOISE_SHARE * units), 0.0),
        in_doubt=~closed & (lines.counted | state.is_odd),
    )


def still_awaited(lines: pd.DataFrame) -> pd.DataFrame:
    """Return the `judged` lines of each series that still awaits any."""
    return lines[lines.groupby(KEY).to_come.transform("max") > 0]


def as_supply(lines: pd.DataFrame) -> pd.DataFrame:
    """Return what `still_awaited` has left to come, each line cut by what the stock has shown."""
    lines = lines[lines.to_come > 0]
    return lines.assign(quantity=(_received(lines) + lines.to_come) / lines.unit_size.fillna(1))


def _units(rows: pd.DataFrame) -> pd.Series:
    return rows.quantity * rows.unit_size.fillna(1)


def _received(rows: pd.DataFrame) -> pd.Series:
    is_complete = (rows.status == "closed") | rows.received_on.notna()
    return (rows.received * rows.unit_size.fillna(1)).fillna(_units(rows) * is_complete)


def _among(rows: pd.DataFrame, others: pd.DataFrame, columns: list[str]) -> pd.Series:
    found = pd.MultiIndex.from_frame(rows[columns]).isin(pd.MultiIndex.from_frame(others[columns]))
    return pd.Series(np.asarray(found), rows.index)
