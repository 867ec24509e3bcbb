"""Search the counts and the sales for the goods of lines that have vanished from an export."""

from datetime import timedelta

import pandas as pd

from nightfill.data.lake import Shard, View
from nightfill.data.terms import read_terms, shop_currencies
from nightfill.history.series import KEY
from nightfill.ordering.inventory import vanished_lines
from nightfill.ordering.inventory.counts import last_count_dates
from nightfill.ordering.inventory.open_transfers import delivered_to_stock
from nightfill.ordering.terms import look_up, plain_text
from nightfill.runtime.held_lines import held_by, issues_of
from nightfill.runtime.runs import Run

LOOK_BACK_DAYS = 92
"""How far back the stock is searched for the delivery of an overdue line."""
RETURN_DAYS = 31
"""How far back the sales are searched for a return that bears the date of its sale."""


def within(lines: pd.DataFrame, shard: Shard) -> pd.DataFrame:
    """Return the lines of a shard, going by their `bucket`."""
    return lines[(lines.bucket >= shard.buckets.start) & (lines.bucket < shard.buckets.stop)]


def judge(
    run: Run, last: Run, table: str, lines: pd.DataFrame, delivered: list[pd.DataFrame],
    shard: Shard,
) -> pd.DataFrame:  # fmt: skip
    """Set a shard's vanished lines beside what the stock shows of their goods."""
    view, lines = run.view, within(lines, shard)
    terms = read_terms(view, run.settings, shard, shop_currencies(view, run.settings))
    spans = delivered_to_stock(terms, lines[["sku", "location", "ordered_on"]])
    before, end = _last_counted(last, spans), _last_counted(run, spans)
    carried = lines.groupby(KEY)[["start", "opening", "explained"]].transform("max")
    # A count that the last night flagged is nothing to measure a delivery from.
    of_stock = [issue for issue in issues_of(last) if issue.table == "stock" and issue.holds]
    is_flagged = held_by(of_stock, terms, spans).any(axis=0)
    is_false = is_flagged & (carried.start.astype("datetime64[s]") >= before)
    carried = carried[~is_false].reindex(lines.index).fillna({"explained": 0.0})
    start = carried.start.astype("datetime64[s]").fillna(before.mask(is_flagged, end))
    spans = spans.assign(start=start, end=end)

    def read(source: View, table: str, days: pd.Series) -> pd.DataFrame:
        eve = run.date - timedelta(1)
        first = eve if days.isna().all() else days.min().date()
        rows = source.read(table, shard, first=first, last=eve)
        return plain_text(rows[rows.sku.isin(lines.sku.unique())])

    counts = plain_text(view.count_dates())
    counts = counts[counts.date >= pd.Timestamp(run.date - timedelta(LOOK_BACK_DAYS))]
    longer = spans.assign(start=_count_before_order(spans, counts))
    since, recent = pd.concat([start, longer.start]), start - timedelta(RETURN_DAYS)
    stock = read(view, "stock", pd.concat([since, end]))
    sales = read(view, "sales", pd.concat([since, recent]))
    returned, known = (
        vanished_lines.returned_by(spans, rows[rows.date >= recent.min()])
        for rows in (sales, read(last.view, "sales", recent))
    )
    added = lines.receipts + (returned - known).clip(lower=0)
    # A file without dates that changes during the day replaces its count, so last night's is read.
    opening = vanished_lines.counted(spans, read(last.view, "stock", before), "start")
    opening = carried.opening.fillna(
        opening.mask(is_flagged, vanished_lines.counted(spans, stock, "end"))
    )
    lines = lines.assign(
        start=start,
        opening=opening,
        explained=carried.explained + added.mask(is_flagged & carried.start.isna(), 0),
        inflow=vanished_lines.inflow(spans, opening, stock, sales),
        counted=~(end <= before) & (end >= lines.vanished_on - timedelta(1)),
    )
    came_earlier = lines.counted & (lines.inflow <= lines.explained)
    eve = pd.Timestamp(run.date - timedelta(1))
    lines["came_on"] = (
        vanished_lines.last_known_date(lines).clip(upper=eve).where(came_earlier, eve)
    )
    listed = view.read(table, shard)
    listed = plain_text(vanished_lines.as_orders(listed[listed.sku.isin(lines.sku.unique())]))
    deliveries = pd.concat(
        [*delivered, vanished_lines.deliveries_of(lines), vanished_lines.receipts_of(listed)]
    )
    lines["surplus"] = vanished_lines.inflow(
        longer, vanished_lines.counted(longer, stock, "start"), stock, sales
    ) - vanished_lines.accounted_for(lines, longer.start, deliveries)
    return vanished_lines.judged(terms, run.date, lines)


def _last_counted(run: Run, spans: pd.DataFrame) -> pd.Series:
    counts = last_count_dates(run.date, run.view.count_dates())
    return look_up(counts, spans.location).date


def _count_before_order(spans: pd.DataFrame, counts: pd.DataFrame) -> pd.Series:
    """Return the date of each line's last count before its order, or else of the first there is."""
    orders = spans[["location", "ordered_on"]].drop_duplicates()
    pairs = orders.merge(counts, on="location", how="inner")
    dates = pairs.assign(before=pairs.date.where(pairs.date < pairs.ordered_on))
    dates = dates.groupby(list(orders.columns)).agg({"before": "max", "date": "min"})
    found = spans.join(dates, on=list(orders.columns))
    return found.before.fillna(found.date).astype("datetime64[s]")
