"""Checking a buyer's quantity against the supplier's offer, on its way into the book."""

from typing import Any

from nightfill.desk.results import Results
from nightfill.jobs.proposed import line_terms
from nightfill.orderbook.book import RefusedError

LARGEST_QUANTITY = 10**9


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
    if not 0 <= quantity <= LARGEST_QUANTITY:
        raise RefusedError(f"Expected a quantity from 0 to {LARGEST_QUANTITY:,}, got {quantity:g}.")
    if quantity == 0:
        return {}
    lookup = results.line(sku, location)
    terms = lookup.terms(quantity, supplier)
    if terms.problems and not insist:
        raise RefusedError(
            f"{' '.join(terms.problems)} The nearest that fits is {terms.nearest:g}."
        )
    return line_terms(lookup, supplier, quantity)
