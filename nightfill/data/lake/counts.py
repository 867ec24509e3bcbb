"""The days on which each location's stock was counted in full."""

from collections.abc import Sequence

import pandas as pd

AWAITED = pd.Timedelta(days=28)
"""A source is expected in a location's counts from this long before its first to after its last."""


def awaited_sources(by_source: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Return the `location` and `date` of each count that lacks a `source`, by its position.

    Sources that count one location add up, so a day that one of them skips is no full count:
    all that only it holds would pass for sold out.
    """
    counts = pd.concat(
        days.astype({"location": str}).assign(source=source)
        for source, days in enumerate(by_source)
    )
    terms = counts.groupby(["location", "source"], as_index=False).date.agg(["min", "max"])
    due = counts[["location", "date"]].drop_duplicates().merge(terms, on="location")
    due = due[due.date.between(due["min"] - AWAITED, due["max"] + AWAITED)]
    due = due.merge(counts, how="left", indicator="found")
    return due.loc[due.found == "left_only", ["location", "date", "source"]]
