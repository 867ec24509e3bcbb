"""Checks and estimates that need several tables at once."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta

from nightfill.core.errors import InputError
from nightfill.core.spelling import some
from nightfill.data.ingest.pull import Pull
from nightfill.data.ingest.reading import Notice
from nightfill.data.lake.buckets import Shard
from nightfill.data.lake.manifest import Manifest, Part
from nightfill.data.lake.view import View

_NEED_A_LOCATION = ("sales", "stock", "availability", "purchase_orders", "sales_orders")
_MAY_NAME_THE_LOCATION = ("locations", "offers", "limits", "prices", "promotions", "closures")
_ROWS_TO_SAMPLE = 200_000  # The estimate only sets the number of shards, so a sample does.
_THINNEST_SAMPLE = 32  # At least one bucket in so many is read.
_SAMPLED_DAYS = 800  # The history that a night reads by default.


def successor_roots(view: View) -> dict[str, str]:
    """Return, for each sku that replaces another, the first sku of its chain."""
    products = view.read("products", columns=["sku", "replaces"])
    successors = products[products.replaces != ""]
    predecessor = dict(sorted(zip(successors.sku, successors.replaces, strict=True)))
    roots: dict[str, str] = {}
    for sku in predecessor:
        chain, link = {sku: None}, predecessor[sku]
        while link in predecessor and link not in roots:
            if link in chain:
                raise InputError(
                    f"{files_of(view, 'products')}, column replaces: "
                    f"{' replaces '.join([*chain, link])}. A product cannot inherit from itself."
                )
            chain[link], link = None, predecessor[link]
        roots.update(dict.fromkeys(chain, roots.get(link, link)))
    return roots


def only_location(manifest: Manifest, earlier: Manifest, pulls: Mapping[str, Pull]) -> str:
    """Return the name that rows without a location get, or stop if there are several."""

    def names(tables: tuple[str, ...]) -> list[str]:
        holdings = (holding for table in tables for holding in manifest.tables.get(table, ()))
        parts = (part for holding in holdings for part in holding.parts)
        return sorted({name for part in parts for name in part.locations} - {""})

    named = names(_NEED_A_LOCATION) or names(_MAY_NAME_THE_LOCATION)
    if len(named) <= 1:
        return "".join(named)
    problems = []
    for table in _NEED_A_LOCATION:
        # When a shop opens its second location, the rows that it had stay with the first.
        unplaced = pulls[table].unplaced if table in pulls else []
        if not unplaced and not earlier.only_location:
            unplaced = _origins(part for part in manifest.parts(table) if "" in part.locations)
        if unplaced:
            problems.append(
                f"{some(unplaced)}, column location: some rows have none, but the shop has "
                f"several ({', '.join(named[:5])}). Fill the column in, or under "
                f'[[sources.{table}]] set constants = {{ location = "{named[0]}" }}.'
            )
    if problems:
        raise InputError("\n".join(problems))
    return earlier.only_location


def lagging_counts(view: View, day: date) -> Iterator[Notice]:
    """Warn of each source that lacks its share of a location's newest stock count."""
    partial = view.partial_counts()
    if partial.empty:
        return
    partial, full = partial[partial.date.dt.date < day], view.count_dates()
    newest = full[full.date.dt.date < day].groupby("location").date.max()
    for (location, source), last in partial.groupby(["location", "source"]).date.max().items():
        if location not in newest.index or newest[location] < last:
            message = (
                f"{source} has no count{f' of {location}' if location else ''} for "
                f"{last:%Y-%m-%d}, so the other sources' stock of that day is not used. "
                "Export them all on the same days, or remove a source that is no longer in use."
            )
            yield Notice(kind="partial_count", message=message)


def estimate_series(view: View, day: date) -> int:
    """Count the pairs of sku and location in a sample of buckets, and scale the count up."""
    counts = [0]
    for table in ("sales", "stock"):
        if span := view.span(table):
            sample = Shard(0, min(_THINNEST_SAMPLE, 1 + view.rows(table) // _ROWS_TO_SAMPLE))
            # A mistyped year may lie far ahead.
            first = min(span.last, day) - timedelta(_SAMPLED_DAYS)
            pairs = view.read(table, sample, first=first, columns=["sku", "location"])
            counts.append(len(pairs.drop_duplicates()) * sample.count)
    return max(counts)


def files_of(view: View, table: str) -> str:
    """Name the files or queries that a table came from, for a message."""
    return some(_origins(view.manifest.parts(table)))


def _origins(parts: Iterable[Part]) -> list[str]:
    return [origin for part in parts for origin in part.origins]
