"""Check a buyer's quantity against the offer, or against the source's stock, before it is saved."""

import math
from typing import Any

import sqlalchemy as sa

from nightfill.desk.fields import LARGEST_QUANTITY
from nightfill.desk.results import Results
from nightfill.orderbook.book import Reader, RefusedError, Row
from nightfill.orderbook.schema import IS_PURCHASE, OrderKind, Status, lines, nights, orders
from nightfill.runtime.proposed_orders import line_terms


def checked_edit(
    book: Reader, results: Results, line: Row, quantity: float, *, insist: bool = False
) -> dict[str, Any]:
    """Return the columns that change with a line's quantity, be it bought or transferred."""
    if line.kind == OrderKind.PURCHASE:
        return checked_terms(
            results, line.sku, line.location, line.supplier, quantity, insist=insist
        )
    check_inner_packs(quantity, line.pack_size, insist=insist)
    if quantity > line.quantity:
        check_source(book, results, line.sku, line.supplier, quantity - line.quantity)
    return {}


def check_inner_packs(quantity: float, inner_pack: float, *, insist: bool) -> None:
    """Refuse a transfer that breaks an inner pack, unless the buyer insists."""
    _require_sane(quantity)
    whole_packs = round(quantity / inner_pack) * inner_pack
    if not (insist or math.isclose(quantity, whole_packs)):
        raise RefusedError(
            f"It is transferred in inner packs of {inner_pack:g}. The nearest that fits is "
            f"{whole_packs:g}."
        )


def check_source(book: Reader, results: Results, sku: str, source: str, more: float = 0) -> None:
    """Refuse if the night's transfers of a product, with `more`, exceed what their source has."""
    sent = sa.select(sa.func.coalesce(sa.func.sum(lines.c.quantity), 0))
    sent = sent.select_from(lines.join(orders).join(nights)).where(
        nights.c.run_id == results.run.id,
        ~IS_PURCHASE,
        orders.c.supplier == source,
        orders.c.status != Status.CANCELLED,
        lines.c.sku == sku,
    )
    total, spare = book.db.execute(sent).scalar_one() + more, results.spare_units(sku, source)
    if round(total - spare, 6) > 0:
        raise RefusedError(
            f"{source} has {spare:g} of {sku} to send, and its transfers would take {total:g}. "
            "Cut one of them first."
        )


def _require_sane(quantity: float) -> None:
    if not 0 <= quantity <= LARGEST_QUANTITY:
        raise RefusedError(f"Expected a quantity from 0 to {LARGEST_QUANTITY:,}, got {quantity:g}.")


def checked_terms(
    results: Results,
    sku: str,
    location: str,
    supplier: str,
    quantity: float,
    *,
    insist: bool = False,
) -> dict[str, Any]:
    """Return a line's columns under the offer that holds at `quantity`.

    A quantity that breaks a pack, a minimum or a limit is refused, unless the buyer insists.
    """
    _require_sane(quantity)
    if quantity == 0:
        return {}
    lookup = results.line(sku, location)
    terms = lookup.terms(quantity, supplier)
    if terms.problems and not insist:
        raise RefusedError(
            f"{' '.join(terms.problems)} The nearest that fits is {terms.nearest:g}."
        )
    return line_terms(lookup, supplier, quantity)
