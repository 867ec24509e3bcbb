"""What the order book says of some products: what their figures are worked out again from."""

from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from pathlib import Path

import pandas as pd

from nightfill.ordering.schemas import TODAYS_LINES
from nightfill.runtime.runs import Run


@dataclass(frozen=True, eq=False)
class BookView:
    """Some products, each with all that it replaces or is replaced by, in the order book."""

    skus: frozenset[str]
    overrides: pd.DataFrame
    purchases: pd.DataFrame
    """The open lines that only the book knows, as an ERP would list them, and whether each
    `is_todays`: one of the `lines`, once it is approved."""
    transfers: pd.DataFrame
    """Likewise."""
    lines: pd.DataFrame
    """The night's own `TODAYS_LINES`, approved or not."""
    cleared: pd.DataFrame
    """The series that are being cleared."""

    def before_today(self) -> "BookView":
        """Return the view in which today's lines are no supply, as they were none for the night."""
        purchases, transfers = (rows[~rows.is_todays] for rows in (self.purchases, self.transfers))
        return replace(self, purchases=purchases, transfers=transfers)

    def of(self, skus: Collection[str]) -> "BookView":
        """Return the view of those of its products that are among `skus`."""
        kept = self.skus.intersection(skus)
        return BookView(kept, *(rows[rows.sku.isin(kept)] for rows in self._tables()))

    def same_as(self, other: "BookView") -> bool:
        """Whether the two say the same of the same products."""
        pairs = zip(self._tables(), other._tables(), strict=True)
        return self.skus == other.skus and all(
            one.reset_index(drop=True).equals(two.reset_index(drop=True)) for one, two in pairs
        )

    def _tables(self) -> list[pd.DataFrame]:
        return [getattr(self, field.name) for field in fields(self)[1:]]


def pinned_view(run: Run, skus: frozenset[str]) -> BookView:
    """Return some products as a live night saw them in the book, with its own purchases."""
    overrides, purchases, transfers, cleared = (
        read_rows(run.folder / "book" / f"{name}.parquet", skus)
        for name in ("overrides", "supply", "transfers", "cleared")
    )
    lines = read_rows(run.outputs / "orders.parquet", skus).assign(kind="purchase")[TODAYS_LINES]
    purchases, transfers = (rows.assign(is_todays=False) for rows in (purchases, transfers))
    return BookView(skus, overrides, purchases, transfers, lines, cleared)


def read_rows(path: Path, skus: frozenset[str]) -> pd.DataFrame:
    """Return some products' rows of a file. Earlier releases did not write them all."""
    if not path.exists():
        return pd.DataFrame(columns=["sku", "location", "reference"], dtype="str")
    return pd.read_parquet(path, filters=[("sku", "in", sorted(skus))])
