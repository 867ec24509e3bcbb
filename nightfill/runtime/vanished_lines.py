"""Keep counting the open lines that vanish from the ERP's tables before their goods arrive.

A night compares a table with the last live night's, and hands what it still awaits to the next.
"""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from nightfill.core.spelling import some
from nightfill.data.lake import Shard, View
from nightfill.data.lake.buckets import buckets_of
from nightfill.data.lake.quality_issue import QualityIssue
from nightfill.data.terms import read_terms, shop_currencies
from nightfill.history.series import KEY
from nightfill.ordering.inventory import vanished_lines
from nightfill.ordering.inventory.counts import last_count_dates
from nightfill.ordering.inventory.open_transfers import delivered_to_stock
from nightfill.ordering.terms import look_up, plain_text
from nightfill.runtime.held_lines import held_by, issues_of, record_issues
from nightfill.runtime.runs import Facts, Run, newest_live_run
from nightfill.runtime.spark import map_if_several

ROWS_PER_TASK = 1_000_000  # Bounds a task's memory. A smaller table needs no Spark.
LOOK_BACK_DAYS = 92
"""How far back the stock is searched for the delivery of an overdue line."""
KIND = "vanished_orders"
_TABLES = {"purchase_orders": "order", "transfers": "transfer"}
_STATE = [
    "vanished_on",
    "ordinary",
    "in_doubt",
    "closed",
    "to_come",
    "start",
    "opening",
    "explained",
]
"""What a night hands on about a line. The last three are its series': the date and the units of
the count before a line first vanished, and what the listed lines have received since."""


def carry_over(run: Run) -> Facts:
    """Pin the vanished lines that are still awaited, and record an issue for each night's."""
    last, issues = newest_live_run(run.home), []
    for table in _TABLES:
        if last and len(lines := _awaited(run, last, table)):
            _path(run, table).parent.mkdir(exist_ok=True)
            lines.to_parquet(_path(run, table), index=False)
            for day, group in lines[lines.in_doubt & (lines.to_come > 0)].groupby("vanished_on"):
                issues.append(_issue(table, day.date(), group))
    record_issues(run, "book", issues)
    return {"warnings": [issue.message for issue in issues]}


def with_carried(run: Run, table: str, rows: pd.DataFrame) -> pd.DataFrame:
    """Return some `rows` of a table together with the lines that the run carries over."""
    if not _path(run, table).exists():
        return rows
    lines = vanished_lines.as_supply(pd.read_parquet(_path(run, table))).drop(columns=_STATE)
    if table == "transfers":
        lines = lines.rename(columns={"order_id": "transfer_id", "supplier": "source"})
    return pd.concat([rows, lines], ignore_index=True)


def shards_for(view: View, table: str) -> list[Shard]:
    """Return the parts in which to search a table."""
    return Shard.split(1 + view.rows(table) // ROWS_PER_TASK)


def gathered(task: Callable[[Shard], pd.DataFrame], shards: list[Shard]) -> pd.DataFrame:
    """Return the rows that a task finds in some shards."""
    return pd.concat(map_if_several(task, shards), ignore_index=True)


def _path(run: Run, table: str) -> Path:
    return run.folder / "book" / f"vanished_{table}.parquet"


def _awaited(run: Run, last: Run, table: str) -> pd.DataFrame:
    earlier = [pd.read_parquet(path)] if (path := _path(last, table)).exists() else []
    if not earlier and last.view.manifest.parts(table) == run.view.manifest.parts(table):
        return pd.DataFrame()
    today = pd.Timestamp(run.date)
    was_open = gathered(partial(_open_in, last.view, table), shards_for(last.view, table))
    keeps_history = 2 * len(was_open) < last.view.rows(table)
    # The rest of a part delivery may be long in coming, so its date says nothing.
    may_have_come = (was_open.expected_on < today) & ~(was_open.received > 0)
    is_emptied = not run.view.rows(table) and not may_have_come.all()
    columns = [*was_open.columns, *_STATE]
    was_open = was_open.assign(
        vanished_on=today, ordinary=not (keeps_history or is_emptied), in_doubt=False, closed=False,
        is_new=True, start=pd.NaT, opening=np.nan, explained=0.0,
    )  # fmt: skip
    # A successor's rows may have moved, so the lines find their shards by tonight's buckets.
    awaited = pd.concat([was_open, *earlier], ignore_index=True)
    awaited["bucket"] = buckets_of(awaited.sku.tolist(), run.view.manifest.roots)
    lines = gathered(partial(_unlisted_in, run.view, table, awaited), shards_for(run.view, table))
    if vanished_lines.looks_cut(was_open, lines[is_new := lines.is_new.notna()], run.date):
        lines["ordinary"] &= ~is_new
    for issue in run.view.manifest.confirmed:
        if (issue.kind, issue.table) == (KIND, table):
            is_meant = lines.sku.isin(issue.skus) & (lines.vanished_on == pd.Timestamp(issue.day))
            lines = lines[~is_meant]
    if lines.empty:
        return lines
    shards = [shard for shard in run.shards if len(_within(lines, shard))]
    return gathered(partial(_judge, run, last, lines), shards)[columns]


def _open_in(view: View, table: str, shard: Shard) -> pd.DataFrame:
    return vanished_lines.open_rows(vanished_lines.as_orders(view.read(table, shard)))


def _unlisted_in(view: View, table: str, awaited: pd.DataFrame, shard: Shard) -> pd.DataFrame:
    return vanished_lines.unlisted(
        _within(awaited, shard), vanished_lines.as_orders(view.read(table, shard))
    )


def _within(lines: pd.DataFrame, shard: Shard) -> pd.DataFrame:
    return lines[(lines.bucket >= shard.buckets.start) & (lines.bucket < shard.buckets.stop)]


def _judge(run: Run, last: Run, lines: pd.DataFrame, shard: Shard) -> pd.DataFrame:
    """Set a shard's vanished lines beside what the stock shows of their goods."""
    view, lines = run.view, _within(lines, shard)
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
    since = pd.concat([start, longer.start])
    stock, sales = read(view, "stock", pd.concat([since, end])), read(view, "sales", since)
    # A file without dates that changes during the day replaces its count, so last night's is read.
    opening = vanished_lines.counted(spans, read(last.view, "stock", before), "start")
    opening = carried.opening.fillna(
        opening.mask(is_flagged, vanished_lines.counted(spans, stock, "end"))
    )
    figures = lines.assign(
        start=start,
        opening=opening,
        explained=carried.explained + lines.receipts.mask(is_flagged & carried.start.isna(), 0),
        inflow=vanished_lines.inflow(spans, opening, stock, sales),
        since_order=vanished_lines.inflow(
            longer, vanished_lines.counted(longer, stock, "start"), stock, sales
        ),
        counted=~(end <= before) & (end >= lines.vanished_on - timedelta(1)),
    )
    return vanished_lines.still_awaited(terms, run.date, figures)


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


def _issue(table: str, day: date, lines: pd.DataFrame) -> QualityIssue:
    names = lines.order_id.mask(lines.order_id == "", "of " + lines.ordered_on.astype("str"))
    finding = (
        f"Since {day}, {table} lacks {len(lines):,} of its open lines ({_TABLES[table]} "
        f"{some(names)}), and the stock does not show that they came. They still count "
        "as supply. Export every open line, however old it is."
    )
    skus = tuple(sorted(set(lines.sku)))
    return QualityIssue(kind=KIND, table=table, day=day, finding=finding, skus=skus, holds=False)
