"""What a location has to pick and send, as its staff get it: without prices."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

import pandas as pd

from nightfill.reports import sheets
from nightfill.reports.sheets import SheetColumn

PickState = Literal["draft", "confirmed", "cancelled"]
COLUMNS = (
    SheetColumn("Transfer", "reference", 18),
    SheetColumn("To", "location", 16),
    SheetColumn("SKU", "sku", 16),
    SheetColumn("Product", "name", 36),
    SheetColumn("Packs", "packs", 9, sheets.UNITS),
    SheetColumn("Inner pack", "pack_size", 11, sheets.UNITS),
    SheetColumn("Units", "quantity", 9, sheets.UNITS),
    SheetColumn("Due on", "expected_on", 12, sheets.DATE),
)


@dataclass(frozen=True)
class PickList:
    """The lines of one or more transfers from one source."""

    source: str
    day: date
    state: PickState
    lines: pd.DataFrame

    @property
    def title(self) -> str:
        """Goods that leave unconfirmed would be sent again the next day, so a draft says so."""
        return {
            "draft": "Draft pick list: not confirmed, do not send",
            "confirmed": "Pick list",
            "cancelled": "CANCELLED pick list: do not send",
        }[self.state]

    @property
    def rows(self) -> pd.DataFrame:
        """The lines with their packs, by destination and sku."""
        rows = self.lines.sort_values(["location", "reference", "sku"])
        return rows.assign(packs=rows.quantity / rows.pack_size)

    def xlsx(self) -> bytes:
        """Return the list as a workbook of one sheet."""
        cells = sheets.title(self.title) | sheets.facts({"Date": self.day, "From": self.source}, 2)
        return sheets.as_xlsx(sheets.table("Pick list", self.rows, COLUMNS, 4, cells=cells))

    def pdf(self) -> bytes:
        """Return the list of one transfer as a PDF, with a column to write in."""
        from nightfill.reports.pdf import document

        rows, number = self.rows, "{:,.10g}".format
        first = rows.iloc[0]
        heading = {"Transfer": first.reference, "Date": str(self.day), "From": self.source}
        table = {
            "SKU": rows.sku,
            "Product": rows["name"],
            "Packs": rows.packs.map(number) + " x " + rows.pack_size.map(number),
            "Units": rows.quantity.map(number),
            "Picked": "",
        }
        return document(
            self.title,
            {**heading, "To": first.location, "Due on": f"{rows.expected_on.min():%Y-%m-%d}"},
            pd.DataFrame(table),
            widths=(30, 85, 24, 20, 23),
            align=("LEFT",) * 2 + ("RIGHT",) * 3,
            closing=f"Total {number(rows.quantity.sum())} units",
            footer=f"{self.title}. Transfer {first.reference} to {first.location}",
        )
