"""What the other tables know of the skus that customers have ordered."""

from datetime import date, timedelta

import pandas as pd

from nightfill.core.errors import InputError
from nightfill.core.spelling import nearest
from nightfill.data.ingest.across_tables import files_of
from nightfill.data.ingest.reading import Notice
from nightfill.data.lake.buckets import Shard, buckets_of
from nightfill.data.lake.parts import steps_for
from nightfill.data.lake.view import View
from nightfill.ordering.terms import are_few

_UNKNOWN_LISTED = 3  # Enough to see a pattern. The rest are counted.
_STOCKED_DAYS = 7  # The counts that show whether a product is kept in stock.


def unknown_skus(view: View) -> list[Notice]:
    """Report the open lines for skus that no other table knows. Many such skus stop the night."""
    lines = open_lines(view)
    if lines.empty:
        return []
    listed = (view.read(name, columns=["sku"]).sku.unique() for name in ("products", "offers"))
    known = set[str]().union(*listed)
    unknown = set(lines.sku.unique()) - known
    for table in ("stock", "sales"):
        unknown = _absent(view, table, unknown)
    if not unknown:
        return []
    problems = []
    for sku in sorted(unknown)[:_UNKNOWN_LISTED]:
        line, guess = next(lines[lines.sku == sku].itertuples()), nearest(sku, known, 0.8)
        order = f'order "{line.order_id}"' if line.order_id else f"due on {line.due_on:%Y-%m-%d}"
        problems.append(
            f'{files_of(view, "sales_orders")}, {order}, column sku: "{sku}" is in none of '
            "products, offers, stock and sales." + (f' Did you mean "{guess}"?' if guess else "")
        )
    if more := len(unknown) - len(problems):
        problems.append(f"{files_of(view, 'sales_orders')}: {more:,} more skus are unknown.")
    remedy = (
        "Correct the sku, or add it to products. Leave out what is no product, such as a fee, "
        'with where_not = { sku = ["..."] } under [[sources.sales_orders]].'
    )
    if not are_few(len(unknown), len(known.union(lines.sku.unique()))):
        raise InputError("\n".join([*problems, remedy]))
    return [Notice(kind="bad_row", message=f"{problem} {remedy}") for problem in problems]


def first_booked(view: View, earlier: View, day: date) -> tuple[str, ...]:
    """Return the skus that a customer ordered before they had any sale or stock.

    They are carried from version to version, as an export drops a line once it is delivered.
    """
    skus = set(open_lines(view).sku.unique())
    if skus:
        skus = _absent(view, "sales", skus.difference(open_lines(earlier).sku.unique()))
    if skus:
        stock = view.read("stock", first=day - timedelta(_STOCKED_DAYS), columns=["sku", "on_hand"])
        skus = skus.difference(stock.sku[stock.on_hand > 0].unique())
    return tuple(sorted({*earlier.manifest.first_booked, *skus}))


def open_lines(view: View, shard: Shard | None = None) -> pd.DataFrame:
    """Return the lines that still have units to deliver."""
    lines = view.read("sales_orders", shard)
    return lines[(lines.status == "open") & ~(lines.delivered >= lines.quantity)]


def _absent(view: View, table: str, skus: set[str]) -> set[str]:
    """Return those of some skus that a table has no row of."""
    buckets = buckets_of(skus, view.manifest.roots).tolist()
    for shard in steps_for(view.manifest.parts(table)) if view.has(table) else ():
        if any(bucket in shard.buckets for bucket in buckets):
            skus = skus.difference(view.read(table, shard, columns=["sku"]).sku.unique())
    return skus
