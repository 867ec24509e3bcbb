"""Doubt a name that one table spells otherwise than the rest, so that its rows are lost."""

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
_CONFIRMED_DAYS = 36_500


@dataclass(frozen=True)
class Names:
    """How the rows of some skus that tonight's positions rest on are named."""

    strangers: pd.DataFrame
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


def spelling_doubts(
    view: View, day: date, parts: list[Names], offers: pd.DataFrame
) -> list[QualityIssue]:
    """Return a doubt for each table with skus, a location or a supplier spelled another way."""
    doubt = partial(QualityIssue, kind=KIND, day=day)
    found = [
        *_skus(doubt, pd.concat(part.strangers for part in parts), offers),
        *_locations(doubt, parts),
        *_suppliers(doubt, view, offers),
    ]
    return [each for each in found if not each.is_among(view.manifest.confirmed, _CONFIRMED_DAYS)]


def _skus(
    doubt: partial[QualityIssue], strangers: pd.DataFrame, offers: pd.DataFrame
) -> Iterator[QualityIssue]:
    twins = _twins(strangers.sku.unique(), offers.sku.unique()) if len(strangers) else {}
    for table, rows in strangers[strangers.sku.isin(twins)].groupby("table"):
        places, odd = rows.location.unique(), sorted(set(rows.sku))
        yield doubt(
            table=table,
            finding=f"In {table}, {some(odd)} are no known skus, but offers has "
            f"{some(twins[sku] for sku in odd)}. Spell the codes alike in every table.",
            location=places[0] if len(places) == 1 else None,
            skus=tuple(sorted({twins[sku] for sku in odd})),
            evidence=tuple(odd),
        )


def _locations(doubt: partial[QualityIssue], parts: list[Names]) -> Iterator[QualityIssue]:
    rows_sold = pd.concat(part.rows_sold for part in parts).groupby(level=0).sum()
    usual = {plain(name): name for name in rows_sold.sort_values(kind="stable").index}
    in_use = pd.concat(part.locations for part in parts).drop_duplicates()
    for name, rows in in_use.groupby("location"):
        if (twin := usual.get(plain(name), name)) != name:
            finding = (
                f'In {some(rows.table)}, the location "{name}" differs only in spelling from '
                f'"{twin}" in sales. Spell it alike in every table.'
            )
            yield doubt(
                table=min(rows.table),
                finding=finding,
                location=twin,
                also_at=(name,),
                evidence=(name,),
            )


def _suppliers(
    doubt: partial[QualityIssue], view: View, offers: pd.DataFrame
) -> Iterator[QualityIssue]:
    listed = set(view.read("suppliers", columns=["supplier"]).supplier)
    for name, twin in _twins(set(offers.supplier.unique()) - listed, listed).items():
        yield doubt(
            table="offers",
            finding=f'In offers, "{name}" differs only in spelling from "{twin}" in suppliers, so '
            "its order days and minimum are not known. Spell it alike in both.",
            supplier=name,
            skus=tuple(sorted(set(offers.sku[offers.supplier == name]))),
            evidence=(name,),
        )


def _twins(strangers: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Return the known name that each stranger is, but for its case, spaces or leading zeros."""

    def bare(name: str) -> str:
        return name.casefold().replace(" ", "").lstrip("0")

    spellings = defaultdict(list)
    for name in known:
        spellings[bare(name)].append(name)
    return {
        name: min(spellings[bare(name)]) for name in sorted(strangers) if bare(name) in spellings
    }
