"""The groups in which series are added up: categories, locations, and the cells where they meet."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightfill.core.arrays import Ints
from nightfill.history.series import positions

MOST_CELLS = 256  # Each cell has daily totals that every shard sends to the driver.


@dataclass(frozen=True)
class Groups:
    """A cell is a category at one location or, where those would be too many, at all of them."""

    categories: pd.Index
    locations: int

    @property
    def local(self) -> bool:
        """Whether each location has its own cells."""
        return len(self.categories) * self.locations <= MOST_CELLS

    @property
    def cell_category(self) -> Ints:
        """The category of each cell."""
        return np.tile(np.arange(len(self.categories)), self.locations if self.local else 1)

    @property
    def cells(self) -> int:
        """How many cells there are."""
        return len(self.cell_category)

    def category(self, series: pd.DataFrame) -> Ints:
        """Return each series' position among the categories."""
        return positions(series.category, self.categories)

    def cell(self, series: pd.DataFrame) -> Ints:
        """Return each series' cell."""
        first: Ints = series.place.to_numpy() * len(self.categories) * self.local
        return first + self.category(series)
