"""A shard's history in its setting: all that a feature may look at."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from nightfill.arrays import Floats, Ints
from nightfill.history.cleaning import History
from nightfill.history.shop import Shop
from nightfill.models.patterns import Patterns, category_of

Scope = Literal["series", "category", "location", "region"]


@dataclass(frozen=True)
class Scene:
    """A shard's history, with the shop's calendar and patterns."""

    history: History
    shop: Shop
    patterns: Patterns

    @cached_property
    def category(self) -> Ints:
        """Each series' row in the totals by category."""
        return category_of(self.history, self.patterns.categories)

    @cached_property
    def place(self) -> Ints:
        """Each series' row in the arrays by location."""
        place: Ints = self.history.panel.series.place.to_numpy()
        return place

    def rows(self, scope: Scope) -> Ints:
        """Return each series' row in a signal of this scope."""
        return {
            "series": np.arange(len(self.place)),
            "category": self.category,
            "location": self.place,
            "region": self.shop.calendar.region[self.place],
        }[scope]

    @cached_property
    def shape(self) -> Floats:
        """The day shape, past and ahead."""
        return self.patterns.shape.daily(self.place, self.category)

    @cached_property
    def lift(self) -> Floats:
        """The effect of prices and promotions, past and ahead."""
        return self.patterns.lift.daily(self.history.panel.prices, self.category)

    @cached_property
    def opportunity(self) -> Floats:
        """What a series with a level of 1 would sell on each day.

        In the past that counts only what could be seen. Ahead, the shelf is taken to be full.
        """
        past = self.shop.days.past
        on_sale = self.shop.is_open[self.place, past:]
        launch_day = self.history.panel.series.launch_day.to_numpy()[:, None]
        on_sale &= ~(np.arange(past, len(self.shop.days)) < launch_day)
        opportunity: Floats = self.shape * self.lift * np.hstack([self.history.exposure, on_sale])
        return opportunity

    @property
    def past_opportunity(self) -> Floats:
        """The `opportunity` of the past days."""
        return self.opportunity[:, : self.shop.days.past]

    def elsewhere(self, values: Floats) -> Floats:
        """Return, for each series, the sum over the other locations of its sku."""
        sku = self.history.panel.series.sku_code.to_numpy()
        members = (np.ones(len(sku), np.float32), (sku, np.arange(len(sku))))
        totals = csr_array(members, shape=(sku.max(initial=0) + 1, len(sku))) @ values
        others: Floats = totals[sku] - values
        return others
