"""What the order book says of some products: what their figures are worked out again from."""

from collections.abc import Collection
from dataclasses import dataclass, fields

import pandas as pd


@dataclass(frozen=True, eq=False)
class BookView:
    """Some products, each with all that it replaces or is replaced by, in the order book."""

    skus: frozenset[str]
    overrides: pd.DataFrame
    purchases: pd.DataFrame
    """The open lines that only the book knows, from before the night, as an ERP would list them."""
    transfers: pd.DataFrame
    """Likewise."""
    lines: pd.DataFrame
    """The night's own `TODAYS_LINES`, approved or not."""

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
