"""What the other tables know of the skus that customers have ordered."""

from datetime import date, timedelta

import pandas as pd

from nightfill.core.errors import InputError
from nightfill.core.spelling import nearest
from nightfill.data.ingest.across_tables import files_of
from nightfill.data.lake.buckets import buckets_of
from nightfill.data.lake.parts import steps_for
from nightfill.data.lake.view import View

_UNKNOWN_LISTED = 3  # Enough to see a pattern. The rest are counted.
_STOCKED_DAYS = 7  # The counts that show whether a product is kept in stock.


def check_sales_orders(view: View) -> None:
    """Stop at an open line of a customer's order for a sku that no other table knows."""
    lines = _open_lines(view)
    if lines.empty:
        return
    listed = (view.read(name, columns=["sku"]).sku.unique() for name in ("products", "offers"))
    known = set[str]().union(*listed)
    unknown = set(lines.sku.unique()) - known
    for table in ("stock", "sales"):
        unknown = _absent(view, table, unknown)
    problems = []
    for sku in sorted(unknown)[:_UNKNOWN_LISTED]:
        line, guess = next(lines[lines.sku == sku].itertuples()), nearest(sku, known, 0.8)
        order = f'order "{line.order_id}"' if line.order_id else f"due on {line.due_on:%Y-%m-%d}"
        problems.append(
            f'{files_of(view, "sales_orders")}, {order}, column sku: "{sku}" is in none of '
            "products, offers, stock and sales." + (f' Did you mean "{guess}"?' if guess else "")
        )
    if problems:
        more = len(unknown) - len(problems)
        remedy = (
            "Correct the sku, or add it to products. Leave out what is no product, such as a fee, "
            'with where_not = { sku = ["..."] } under [[sources.sales_orders]].'
        )
        rest = [f"{more:,} more skus are unknown."] if more else []
        raise InputError("\n".join([*problems, *rest, remedy]))


def first_booked(view: View, earlier: View, day: date) -> tuple[str, ...]:
    """Return the skus that a customer ordered before they had any sale or stock.

    They are carried from version to version, as an export drops a line once it is delivered.
    """
    skus = set(_open_lines(view).sku.unique())
    if skus:
        skus = _absent(view, "sales", skus.difference(_open_lines(earlier).sku.unique()))
    if skus:
        stock = view.read("stock", first=day - timedelta(_STOCKED_DAYS), columns=["sku", "on_hand"])
        skus = skus.difference(stock.sku[stock.on_hand > 0].unique())
    return tuple(sorted({*earlier.manifest.first_booked, *skus}))


def _open_lines(view: View) -> pd.DataFrame:
    lines = view.read("sales_orders")
    return lines[(lines.status == "open") & ~(lines.delivered >= lines.quantity)]


def _absent(view: View, table: str, skus: set[str]) -> set[str]:
    """Return those of some skus that a table has no row of."""
    buckets = buckets_of(skus, view.manifest.roots).tolist()
    for shard in steps_for(view.manifest.parts(table)) if view.has(table) else ():
        if any(bucket in shard.buckets for bucket in buckets):
            skus = skus.difference(view.read(table, shard, columns=["sku"]).sku.unique())
    return skus
