"""Data quality check: a name that one table spells differently, so that its rows do not join."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import partial

import pandas as pd

from nightfill.core.spelling import some
from nightfill.data.lake import Shard, View
from nightfill.data.lake.quality_issue import QualityIssue
from nightfill.data.reading.header import plain
from nightfill.history.series import KEY
from nightfill.ordering.inventory.counts import last_count_dates
from nightfill.ordering.terms import plain_text

KIND = "misspelt"
_CONFIRMED_DAYS = 36_500  # For good: a name does not change with the day.


@dataclass(frozen=True)
class Names:
    """The skus and locations in one shard's newest stock count and open orders."""

    unknown: pd.DataFrame
    """The `table`, `sku` and `location` of those whose sku is not offered, sold or listed."""
    locations: pd.DataFrame
    """Each `table` and `location` among them all."""
    rows_sold: pd.Series
    """By location, lately."""


def known_skus(view: View, shard: Shard, sales: pd.DataFrame) -> set[str]:
    """Return the skus of a shard that are offered, listed in `products` or in its `sales`."""
    listed = (view.read(name, shard, columns=["sku"]) for name in ("offers", "products"))
    return {sku for table in (sales, *listed) for sku in table.sku.cat.categories.tolist()}


def names_in_use(
    view: View, day: date, shard: Shard, sales: pd.DataFrame, known: set[str]
) -> Names:
    """Return the names in a shard's newest count and its open lines, beside its recent `sales`."""
    counted_on = last_count_dates(day, view.count_dates()).date.max()
    newest = counted_on.date() if pd.notna(counted_on) else day
    tables = {"stock": view.read("stock", shard, first=newest, last=newest, columns=KEY)}
    for name in ("purchase_orders", "transfers"):
        lines = view.read(name, shard, columns=[*KEY, "status", "quantity", "received"])
        tables[name] = lines[(lines.status == "open") & ~(lines.received >= lines.quantity)]
    rows = pd.concat(
        plain_text(rows[KEY].drop_duplicates()).assign(table=name) for name, rows in tables.items()
    )
    return Names(
        rows[~rows.sku.isin(known)],
        rows[["table", "location"]].drop_duplicates(),
        sales.location.value_counts().rename(str),
    )


def spelling_issues(
    view: View, day: date, parts: list[Names], offers: pd.DataFrame
) -> list[QualityIssue]:
    """Return an issue for each table with skus, a location or a supplier spelled another way."""
    issue = partial(QualityIssue, kind=KIND, day=day)
    found = [
        *_skus(issue, pd.concat(part.unknown for part in parts), offers),
        *_locations(issue, parts),
        *_suppliers(issue, view, offers),
    ]
    return [each for each in found if not each.is_among(view.manifest.confirmed, _CONFIRMED_DAYS)]


def _skus(
    issue: partial[QualityIssue], unknown: pd.DataFrame, offers: pd.DataFrame
) -> Iterator[QualityIssue]:
    matches = _other_spellings(unknown.sku.unique(), offers.sku.unique()) if len(unknown) else {}
    for table, rows in unknown[unknown.sku.isin(matches)].groupby("table"):
        places, odd = rows.location.unique(), sorted(set(rows.sku))
        yield issue(
            table=table,
            finding=f"In {table}, {some(odd)} are no known skus, but offers has "
            f"{some(matches[sku] for sku in odd)}. Spell the codes alike in every table.",
            location=places[0] if len(places) == 1 else None,
            skus=tuple(sorted({matches[sku] for sku in odd})),
            evidence=tuple(odd),
        )


def _locations(issue: partial[QualityIssue], parts: list[Names]) -> Iterator[QualityIssue]:
    rows_sold = pd.concat(part.rows_sold for part in parts).groupby(level=0).sum()
    usual = {plain(name): name for name in rows_sold.sort_values(kind="stable").index}
    in_use = pd.concat(part.locations for part in parts).drop_duplicates()
    for name, rows in in_use.groupby("location"):
        if (match := usual.get(plain(name), name)) != name:
            finding = (
                f'In {some(rows.table)}, the location "{name}" differs only in spelling from '
                f'"{match}" in sales. Spell it alike in every table.'
            )
            yield issue(
                table=min(rows.table),
                finding=finding,
                location=match,
                also_at=(name,),
                evidence=(name,),
            )


def _suppliers(
    issue: partial[QualityIssue], view: View, offers: pd.DataFrame
) -> Iterator[QualityIssue]:
    listed = set(view.read("suppliers", columns=["supplier"]).supplier)
    for name, match in _other_spellings(set(offers.supplier.unique()) - listed, listed).items():
        yield issue(
            table="offers",
            finding=f'In offers, "{name}" differs only in spelling from "{match}" in suppliers, so '
            "its order days and minimum are not known. Spell it alike in both.",
            supplier=name,
            skus=tuple(sorted(set(offers.sku[offers.supplier == name]))),
            evidence=(name,),
        )


def _other_spellings(unknown: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Map each unknown name to the known one that differs only in case, spaces or leading zeros."""

    def bare(name: str) -> str:
        return name.casefold().replace(" ", "").lstrip("0")

    spellings = defaultdict(list)
    for name in known:
        spellings[bare(name)].append(name)
    return {name: min(spellings[bare(name)]) for name in sorted(unknown) if bare(name) in spellings}
