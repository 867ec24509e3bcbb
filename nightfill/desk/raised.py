"""The exceptions as they stand: the night's, with those of changed products raised again."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from nightfill.desk.listing import Listing
from nightfill.desk.results import Results
from nightfill.history.series import KEY
from nightfill.orderbook import closures
from nightfill.ordering import schemas
from nightfill.ordering.explain.shared_causes import by_cause
from nightfill.runtime.order_files import as_arrow

_SAME_LINE = ["kind", *KEY, "supplier", "message"]
_SAME_LATER = ["kind", *KEY, "lasting_cause", "nth"]


@dataclass(frozen=True)
class Raised:
    """Exception lines, and the items that stand for them. A line keeps its `row` all day."""

    lines: pd.DataFrame
    """Each has its `item` and the `money` that it adds to that. During the day one may be
    `is_new` or `is_gone`."""
    singly: Listing
    """The lines, for searching and sorting."""
    items: Listing


def of_the_night(night: Results) -> Raised:
    """Return a night's exceptions."""
    singly, items = night.exception_lines, night.exceptions
    return Raised(_lines_of(night, singly.table, items.table), singly, items)


def as_they_stand(raised: Raised, results: Results) -> Raised:
    """Return the night's exceptions with what the revisions of `results` make of them."""
    if not (revisions := results.revisions):
        return raised
    lines, skus = raised.lines, [sku for each in revisions for sku in each.skus]
    # The ordering raised these. Those of the gates and of the order book are not raised again.
    then = _numbered(pa.concat_tables(each.nights_exceptions for each in revisions).to_pandas())
    own = _numbered(lines[lines.sku.isin(skus)]).merge(then[_SAME_LATER])
    now = pa.concat_tables(each.tables["exception_lines"] for each in revisions).to_pandas()
    own = own[[*_SAME_LATER, "row", "message", "money_at_risk"]]
    now = _numbered(now).merge(own, "left", _SAME_LATER, suffixes=("", "_was"))
    new, kept = now[now.row.isna()], now[now.row.notna()].astype({"row": int}).set_index("row")
    lines = lines.assign(is_gone=lines.row.isin(set(own.row) - set(kept.index)))
    differs = (kept.message != kept.message_was) | (kept.money_at_risk != kept.money_at_risk_was)
    if differs.any():
        for name in ("message", "money_at_risk"):
            lines.loc[kept.index[differs], name] = kept.loc[differs, name]
        lines["money"] = lines.money_at_risk * lines.adds_money
    if new.empty:
        return Raised(lines, raised.singly, raised.items)

    new = new.sort_values("money_at_risk", ascending=False, kind="stable")
    singly, items = (
        results.as_exceptions(as_arrow(rows, schemas.EXCEPTIONS), first_row=len(earlier.table))
        for rows, earlier in ((new, raised.singly), (by_cause(new), raised.items))
    )
    new = _lines_of(results, singly, items).assign(is_new=True)
    lines = pd.concat([lines, new], ignore_index=True)
    return Raised(lines, _with(raised.singly, singly), _with(raised.items, items))


def _with(listing: Listing, rows: pa.Table) -> Listing:
    return listing.exchanged(np.zeros(len(listing.table), bool), rows.cast(listing.table.schema))


def _numbered(lines: pd.DataFrame) -> pd.DataFrame:
    """Add what tells a line again. A series has one risk, whichever remedy it calls for."""
    lines = lines.fillna({"cause": ""})
    lines = lines.assign(lasting_cause=lines.cause.where(lines.kind != "backorder_risk", ""))
    # Arrow's texts cannot be joined where both sides are empty.
    lines = lines.astype(dict.fromkeys(_SAME_LATER[:-1], object))
    return lines.assign(nth=lines.groupby(_SAME_LATER[:-1]).cumcount())


def _lines_of(results: Results, singly: pa.Table, grouped: pa.Table) -> pd.DataFrame:
    lines = closures.keyed(singly.to_pandas().fillna({"cause": ""}))
    items = grouped.to_pandas().fillna({"cause": ""})
    shared, single = items[items.cause != ""], items[items.cause == ""].drop_duplicates(_SAME_LINE)
    item = lines.cause.map(shared.set_index("cause").row)
    item = item.fillna(lines[_SAME_LINE].merge(single, on=_SAME_LINE, how="left").row).astype(int)
    expedited = results.risks.having(action=["expedite"]) if results.risks else []
    is_expedited = pd.MultiIndex.from_frame(lines[KEY]).isin(
        [(risk["sku"], risk["location"]) for risk in expedited]
    )
    # An overdue order's lines that may run out are listed under it, but add no money.
    adds_money = lines.kind == item.map(items.set_index("row").kind).astype("str")
    return lines.assign(
        item=item,
        adds_money=adds_money,
        money=lines.money_at_risk * adds_money,
        expedites=is_expedited & (lines.kind == "backorder_risk"),
        is_new=False,
        is_gone=False,
    )
