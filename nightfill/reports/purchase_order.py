"""A purchase order as its supplier gets it: in their own codes, units and currency."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import pandas as pd

from nightfill.core.spelling import some
from nightfill.reports import sheets
from nightfill.reports.sheets import SheetColumn

COLUMNS = (
    SheetColumn("Your code", "supplier_sku", 16),
    SheetColumn("Our code", "sku", 16),
    SheetColumn("Product", "name", 36),
    SheetColumn("Packs", "packs", 9, sheets.UNITS),
    SheetColumn("Pack size", "pack_size", 10, sheets.UNITS),
    SheetColumn("Units", "quantity", 9, sheets.UNITS),
    SheetColumn("Price", "price", 11, sheets.PRICE),
    SheetColumn("Per", "price_per", 7, sheets.UNITS),
    SheetColumn("Amount", "amount", 13, sheets.MONEY),
    SheetColumn("Currency", "currency", 10),
    SheetColumn("Deliver on", "expected_on", 12, sheets.DATE),
)


@dataclass(frozen=True)
class PurchaseOrder:
    """One order to one supplier, for one location."""

    reference: str
    day: date
    buyer: str
    """The shop's name, then its address, on lines of their own. It may be empty."""
    supplier: str
    deliver_to: str
    lines: pd.DataFrame
    is_cancelled: bool = False
    load: str = ""
    """Its volume, weight and fill in words, if the supplier ships in loads."""

    @property
    def title(self) -> str:
        """What heads its documents. A cancelled order's must not pass for a live one."""
        return f"{'CANCELLED: ' * self.is_cancelled}Purchase order {self.reference}"

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The lines with their packs and amounts: amount = units / per * price, to the cent."""
        lines = self.lines
        amount = (lines.quantity / lines.price_per * lines.price).round(2)
        return lines.assign(packs=lines.quantity / lines.pack_size, amount=amount)

    @cached_property
    def totals(self) -> pd.Series:
        """The amount in each currency. Offers of one supplier may differ in it."""
        return self.rows.groupby("currency").amount.sum()

    def total(self) -> str:
        """Return the total in words."""
        totals = self.totals.items()
        return " + ".join(f"{amount:,.2f} {currency}".strip() for currency, amount in totals)

    def parties(self) -> dict[str, str]:
        """Return the heading's labels and texts, without those that the shop has not set."""
        parties = {"From": self.buyer, "To": self.supplier, "Deliver to": self.deliver_to}
        parties["Load"] = self.load
        return {label: text for label, text in parties.items() if text}

    def xlsx(self) -> bytes:
        """Return the order as a workbook of one sheet."""
        heading = {"Date": self.day, **self.parties()}
        cells = sheets.title(self.title) | sheets.facts(heading, 2)
        first_row = len(heading) + 2
        below_lines = first_row + len(self.rows) + 2
        for row, (currency, amount) in enumerate(self.totals.items(), below_lines):
            cells[f"H{row}"] = sheets.styled("Total", bold=True)
            cells[f"I{row}"] = sheets.styled(amount, bold=True, num_format=sheets.MONEY)
            cells[f"J{row}"] = str(currency)[: sheets.LONGEST_TEXT]
        return sheets.as_xlsx(sheets.table("Order", self.rows, COLUMNS, first_row, cells=cells))

    def pdf(self) -> bytes:
        """Return the order as a PDF."""
        from nightfill.reports.pdf import document

        rows = self.rows
        number = "{:,.10g}".format
        per = rows.price_per.map(lambda units: "" if units == 1 else f" / {number(units)}")
        table = {
            "Code": rows.supplier_sku.mask(rows.supplier_sku == "", rows.sku),
            "Product": rows["name"],
            "Deliver on": rows.expected_on.dt.strftime("%Y-%m-%d"),
            "Packs": rows.packs.map(number) + rows.pack_size.map(lambda size: f" x {number(size)}"),
            "Units": rows.quantity.map(number),
            "Price": rows.price.map(format_price) + per,
            "Amount": (rows.amount.map("{:,.2f}".format) + " " + rows.currency).str.strip(),
        }
        return document(
            self.title,
            {"Date": str(self.day), **self.parties()},
            pd.DataFrame(table),
            widths=(24, 55, 20, 20, 15, 22, 26),
            align=("LEFT",) * 3 + ("RIGHT",) * 4,
            closing=f"Total {self.total()}",
            footer=self.title,
        )


def covering_letter(orders: Sequence[PurchaseOrder]) -> tuple[str, str]:
    """Return the subject and the text of the email that takes some orders to their supplier."""
    first, noun = orders[0], "order" if len(orders) == 1 else "orders"
    company, references = first.buyer.partition("\n")[0], some(each.reference for each in orders)
    subject = f"Purchase {noun} {references}" + (f" from {company}" if company else "")
    paragraphs = [
        f"Please supply our {noun} below, attached as PDF and XLSX.",
        _listed({"From": first.buyer, "To": first.supplier}),
        *(
            _listed({
                "Order": f"{each.reference} of {each.day}", "Deliver to": each.deliver_to,
                "Lines": str(len(each.rows)), "Total": each.total(),
            })
            for each in orders
        ),
        "Please confirm the quantities and dates, and quote the order's number on the delivery "
        "note and the invoice.\n",
    ]  # fmt: skip
    return subject, "\n\n".join(paragraphs)


def _listed(facts: dict[str, str]) -> str:
    stated = {label: ", ".join(text.splitlines()) for label, text in facts.items() if text}
    return "\n".join(f"{label}: {text}" for label, text in stated.items())


def format_price(price: float) -> str:
    """Write a price to the cent, or to as many as six decimals where it has them."""
    text = f"{price:,.6f}"
    return text[:-4] + text[-4:].rstrip("0")
