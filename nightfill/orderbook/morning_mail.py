"""The mail that tells buyers what the night proposes."""

import pandas as pd
import sqlalchemy as sa

from nightfill.core.errors import NightfillError
from nightfill.orderbook import closures, mail
from nightfill.orderbook.book import NIGHT, OrderBook
from nightfill.orderbook.schema import OrderKind, Status, nights, orders, users
from nightfill.ordering.explain.shared_causes import by_cause
from nightfill.runtime.runs import Run

LISTED_EXCEPTIONS = 5  # The largest ones. The desk has the rest.


def mail_buyers(book: OrderBook, run: Run, raised: pd.DataFrame, notes: list[str]) -> list[str]:
    """Mail each buyer once for a date. A failure is a warning, as the orders are safe by now."""
    with book.change(NIGHT) as change:
        if change.row(sa.select(nights).where(nights.c.day == run.date, nights.c.mailed)):
            return []
        change.db.execute(nights.update().where(nights.c.run_id == run.id).values(mailed=True))
        buyers = sa.select(users.c.email).where(users.c.role == "buyer", users.c.email != "")
        addresses = change.db.scalars(buyers.order_by(users.c.name)).all()
        totals = sa.select(*orders.c["kind", "status", "value"]).where(orders.c.line_count > 0)
        today = change.frame(totals.where(orders.c.day == run.date))
        said = closures.said_since(change, 0)

    is_open = closures.states_of(closures.keyed(raised), said, run.date) == closures.State.OPEN
    exceptions = by_cause(raised[is_open]).sort_values("money_at_risk", ascending=False)
    workbook = run.outputs / "orders.xlsx"
    fits = workbook.stat().st_size <= mail.LARGEST_ATTACHMENT_BYTES
    files = {f"orders-{run.date}.xlsx": workbook.read_bytes()} if fits else {}
    ending = (
        "The workbook is attached." if fits else "The workbook is too large: get it at the desk."
    )
    summary = _summary(today, exceptions, run.settings.currencies.shop)
    subject, body = f"Orders for {run.date:%A %d %B}", "\n".join([*summary, *notes, "", ending, ""])
    warnings = []
    for number, address in enumerate(addresses, 1):
        message = mail.compose(run.settings.mail, mail.addresses(address), subject, body, files)
        try:
            with mail.route(run.home, run.settings.mail) as deliver:
                deliver(message, f"morning-{run.date}-{number}")
        except NightfillError as error:
            warnings.append(f"The morning mail to {address} failed. {error}")
    return warnings


def _summary(today: pd.DataFrame, exceptions: pd.DataFrame, currency: str) -> list[str]:
    def money(amount: float) -> str:
        return f"{amount:,.2f} {currency}".strip()

    labels = {Status.PROPOSED: "Orders to review", Status.APPROVED: "Approved, to be sent"}
    bought, moved = today[today.kind == OrderKind.PURCHASE], today[today.kind != OrderKind.PURCHASE]
    values = {label: bought.value[bought.status == status] for status, label in labels.items()}
    if len(moved):
        values["Transfers to confirm"] = moved.value[moved.status == Status.PROPOSED]
    text = [f"{label}: {len(each)}, worth {money(each.sum())}" for label, each in values.items()]
    text.append(f"Open exceptions: {len(exceptions)}")
    for row in exceptions.head(LISTED_EXCEPTIONS).itertuples():
        subject = ", ".join(filter(None, [row.sku, row.location, row.supplier]))
        text.append(f"- {money(row.money_at_risk)} at risk ({subject}): {row.message}")
    return text
