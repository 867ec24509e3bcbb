"""The messages that a buyer can open in their mail program, to ask somebody for a remedy."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from nightfill.desk.formats import mailto
from nightfill.desk.results import Results

_LAPSED_OFFER = "no valid offer from "
"""How the cause of a `no_offer` starts where a supplier's offer has expired."""
_WITHIN_THE_SHOP = {
    **dict.fromkeys(["negative_stock", "expired_stock", "stale_stock"], "a count"),
    **dict.fromkeys(["stale_sales", "unknown_location", "holds_no_stock"], "a correction"),
    "no_offer": "an offer",
}
"""What a colleague is asked for, where only a change to the inputs mends an exception."""


class Letter(NamedTuple):
    """A button's words after "Ask", and the message that it opens."""

    request: str
    address: str


def about_a_risk(results: Results, risk: Mapping[str, Any]) -> Letter:
    """Return the request to deliver an order sooner."""
    order = " ".join(["order", *risk["action_order_id"].split()])
    product = f"{risk['name']} ({risk['sku']})" if risk["name"] else risk["sku"]
    body = (
        f"We expect to run out of {product}{_at(risk)} around {risk['runs_out_on']}. Can you "
        f"deliver it sooner than planned? It is on our {order}."
    )
    to = results.suppliers.email.get(risk["action_supplier"], "")
    return Letter("to expedite", mailto(to, f"Please expedite our {order}", body))


def about_an_exception(results: Results, row: Mapping[str, Any]) -> Letter | None:
    """Return the request that answers a row of the worklist, if one does."""
    line, emails = row["line"], results.suppliers.email
    to, cause = emails.get(line["supplier"], ""), line["cause"]
    if line["kind"] == "overdue":
        body = "This order is overdue. When will it arrive?"
        return Letter("for a date", mailto(to, f"Overdue: {cause}", body))
    if line["expedites"]:
        body = "We expect to run out before this order arrives. Can you deliver it sooner?"
        return Letter("to expedite", mailto(to, f"Please expedite: {cause}", body))
    product = line["name"] or line["sku"]
    if cause.startswith(_LAPSED_OFFER):
        to = emails.get(cause.removeprefix(_LAPSED_OFFER), "")
        body = f"Your offer for {product} has expired. Please send your terms."
        return Letter("for a new offer", mailto(to, "Please renew your offer", body))
    if (wanted := _WITHIN_THE_SHOP.get(line["kind"])) or line["message"] in results.quality_issues:
        request = f"for {wanted or 'a correction'}"
        about, body = (product, line["message"]) if row["count"] == 1 else (cause, row["message"])
        subject = f"Request {request}" + (f": {about}" if about else "") + _at(row)
        return Letter(request, mailto("", " ".join(subject.split()), body))
    return None


def _at(row: Mapping[str, Any]) -> str:
    return f" at {row['location']}" if row["location"] else ""
