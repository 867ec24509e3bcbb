"""Keep counting the open lines that vanish from the ERP's tables before their goods arrive.

A night compares a table with the last live night's. It hands the next what it still awaits, and
the recent deliveries, of which an export of open lines keeps no record.
"""

from collections.abc import Callable
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from nightfill.core.spelling import some
from nightfill.data.lake import Shard, View
from nightfill.data.lake.buckets import buckets_of
from nightfill.data.lake.quality_issue import QualityIssue
from nightfill.ordering.inventory import vanished_lines
from nightfill.runtime.held_lines import issues_of, record_issues
from nightfill.runtime.runs import Facts, Run, list_runs, newest_live_run
from nightfill.runtime.spark import map_if_several
from nightfill.runtime.vanished_goods import judge, within

ROWS_PER_TASK = 1_000_000  # Bounds a task's memory. A smaller table needs no Spark.
KIND, LOST_BOOK, UNKNOWN = "vanished_orders", "order_book_lost", "unknown_orders"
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
the count before a line first vanished, and what listed lines and late returns have added since."""
_WORKING = ["is_new", "bucket"]


def carry_over(run: Run) -> Facts:
    """Pin the vanished lines that are still awaited, and record an issue for each night's."""
    last, issues = newest_live_run(run.home), []
    if last:
        (run.folder / "book").mkdir(exist_ok=True)
        for table in _TABLES:
            issues += _carry_table(run, last, table)
        issues += _unknown_orders(run, last, issues)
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


def confirmed_gone(run: Run, table: str) -> list[pd.DataFrame]:
    """Return the last night's vanished lines, if any, that a person has since said are gone."""
    last = newest_live_run(run.home)
    carried = _handed_on(_path(last, table)) if last else []
    return [lines[_is_confirmed(run, table, lines)] for lines in carried]


def shards_for(view: View, table: str) -> list[Shard]:
    """Return the parts in which to search a table."""
    return Shard.split(1 + view.rows(table) // ROWS_PER_TASK)


def gathered(task: Callable[[Shard], pd.DataFrame], shards: list[Shard]) -> pd.DataFrame:
    """Return the rows that a task finds in some shards."""
    return pd.concat(map_if_several(task, shards), ignore_index=True)


def _path(run: Run, table: str, what: str = "vanished") -> Path:
    return run.folder / "book" / f"{what}_{table}.parquet"


def _handed_on(path: Path) -> list[pd.DataFrame]:
    return [pd.read_parquet(path)] if path.exists() else []


def _carry_table(run: Run, last: Run, table: str) -> list[QualityIssue]:
    earlier, delivered = (
        _handed_on(_path(last, table, what)) for what in ("vanished", "delivered")
    )
    lines, views = pd.DataFrame(), [each.view for each in (last, *_stopped_by_loss(run, last))]
    if earlier or any(v.manifest.parts(table) != run.view.manifest.parts(table) for v in views):
        awaited = _awaited(run, views, table, earlier)
        if len(lines := _gone(run, last, table, awaited, delivered)):
            known = pd.concat([*delivered, vanished_lines.deliveries_of(lines)], ignore_index=True)
            delivered = [vanished_lines.remembered(known, awaited, run.date)]
            lines = vanished_lines.still_awaited(lines)[[*awaited.columns.drop(_WORKING)]]
    for deliveries in delivered:
        deliveries.to_parquet(_path(run, table, "delivered"), index=False)
    if lines.empty:
        return []
    lines.to_parquet(_path(run, table), index=False)
    in_doubt = lines[lines.in_doubt & (lines.to_come > 0)]
    return [_issue(table, day.date(), group) for day, group in in_doubt.groupby("vanished_on")]


def _stopped_by_loss(run: Run, last: Run) -> list[Run]:
    """Return the newest run, if any, that stopped for a loss of the book that has been confirmed.

    Its export is the only record of the orders that the ERP was given after the last night.
    """
    earlier = last.view.manifest.confirmed
    lost = [i for i in run.view.manifest.confirmed if i.kind == LOST_BOOK and i not in earlier]
    runs = list_runs(run.home) if lost else []
    stopped = [each for each in runs if any(issue in lost for issue in issues_of(each))]
    return sorted(stopped, key=lambda each: each.started_at)[-1:]


def _awaited(run: Run, views: list[View], table: str, earlier: list[pd.DataFrame]) -> pd.DataFrame:
    """Return the lines that are open in some exports, and those that the last night carried."""
    today = pd.Timestamp(run.date)
    was_open, *later = (gathered(partial(_open_in, v, table), shards_for(v, table)) for v in views)
    keeps_history = 2 * len(was_open) < views[0].rows(table)
    for rows in later:
        added = vanished_lines.unlisted(rows, pd.concat([was_open, *earlier]))
        was_open = pd.concat([was_open, added[rows.columns]], ignore_index=True)
    # The rest of a part delivery may be long in coming, so its date says nothing.
    may_have_come = (was_open.expected_on < today) & ~(was_open.received > 0)
    is_emptied = not run.view.rows(table) and not may_have_come.all()
    was_open = was_open.assign(
        vanished_on=today, ordinary=not (keeps_history or is_emptied), in_doubt=False, closed=False,
        to_come=np.nan, is_new=True, start=pd.NaT, opening=np.nan, explained=0.0,
    )  # fmt: skip
    # A successor's rows may have moved, so the lines find their shards by tonight's buckets.
    awaited = pd.concat([was_open, *earlier], ignore_index=True)
    return awaited.assign(bucket=buckets_of(awaited.sku.tolist(), run.view.manifest.roots))


def _gone(
    run: Run, last: Run, table: str, awaited: pd.DataFrame, delivered: list[pd.DataFrame]
) -> pd.DataFrame:
    """Return the `awaited` lines that tonight's export lacks, each with its verdict."""
    lines = gathered(partial(_unlisted_in, run.view, table, awaited), shards_for(run.view, table))
    is_cut = vanished_lines.looks_cut(_new(awaited), _new(lines), run.date)
    lines = lines[~_is_confirmed(run, table, lines)]
    if lines.empty:
        return lines
    shards = [shard for shard in run.shards if len(within(lines, shard))]
    if not is_cut:
        judged = gathered(partial(judge, run, last, table, lines, delivered), shards)
        if not (_new(lines).ordinary.any() and vanished_lines.lacks_many(_new(judged))):
            return judged
    lines = lines.assign(ordinary=lines.ordinary & lines.is_new.isna())
    return gathered(partial(judge, run, last, table, lines, delivered), shards)


def _new(lines: pd.DataFrame) -> pd.DataFrame:
    return lines[lines.is_new.notna()]


def _is_confirmed(run: Run, table: str, lines: pd.DataFrame) -> pd.Series:
    is_meant = pd.Series(False, lines.index)
    for issue in run.view.manifest.confirmed:
        if (issue.kind, issue.table) == (KIND, table):
            is_meant |= lines.sku.isin(issue.skus) & (lines.vanished_on == pd.Timestamp(issue.day))
    return is_meant


def _open_in(view: View, table: str, shard: Shard) -> pd.DataFrame:
    return vanished_lines.open_rows(vanished_lines.as_orders(view.read(table, shard)))


def _unlisted_in(view: View, table: str, awaited: pd.DataFrame, shard: Shard) -> pd.DataFrame:
    return vanished_lines.unlisted(
        within(awaited, shard), vanished_lines.as_orders(view.read(table, shard))
    )


def _unknown_orders(run: Run, last: Run, vanished: list[QualityIssue]) -> list[QualityIssue]:
    """Hold every line after the loss of the book, until an export lacks no line that it had.

    Only the ERP then knows what was sent, and a cut export may lack orders that no night has seen.
    """
    confirmed = run.view.manifest.confirmed
    was_held = any(issue.kind == UNKNOWN and issue not in confirmed for issue in issues_of(last))
    if not vanished or not (was_held or _stopped_by_loss(run, last)):
        return []
    first = min(vanished, key=lambda issue: issue.day)
    finding = (
        f"The order book was lost, and {first.table} lacks lines that it had, so it may also lack "
        "orders that were sent. Export every open line."
    )
    return [QualityIssue(kind=UNKNOWN, table=first.table, day=first.day, finding=finding)]


def _issue(table: str, day: date, lines: pd.DataFrame) -> QualityIssue:
    names = lines.order_id.mask(lines.order_id == "", "of " + lines.ordered_on.astype("str"))
    finding = (
        f"Since {day}, {table} lacks {len(lines):,} of its open lines ({_TABLES[table]} "
        f"{some(names)}), and the stock does not show that they came. They still count "
        "as supply. Export every open line, however old it is."
    )
    skus = tuple(sorted(set(lines.sku)))
    return QualityIssue(kind=KIND, table=table, day=day, finding=finding, skus=skus, holds=False)
