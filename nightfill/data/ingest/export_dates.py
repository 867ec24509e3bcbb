"""Move a stock count that is dated on its export day to the day before, whose close it shows."""

from datetime import timedelta

import pyarrow as pa

from nightfill.data.ingest.reading import Changes, Occasion, span_of
from nightfill.data.lake.manifest import DateRange, Holding, Part
from nightfill.data.lake.parts import Staging
from nightfill.data.tables import TABLES

_STOCK = TABLES["stock"]


def date_back(held: Holding, changes: Changes, staging: Staging, occasion: Occasion) -> None:
    """Move each new count of the run date alone to the eve, unless the eve has its own count."""
    eve, given = occasion.clock.count_date, [*held.parts, *changes.parts]
    for name, reading in changes.rewritten.items():
        span, known = span_of(reading.parts), held.origins.get(name)
        if span is None or reading.window or span.first != span.last:
            continue
        day = span.first - timedelta(1)
        places = {place for part in reading.parts for place in part.locations}
        conflicting = (part for part in given if part.span.meets(DateRange(eve, eve)))
        was_moved = known and known.is_dated_back and known.span == (day, day)
        if was_moved or (
            day == eve and all(places.isdisjoint(part.locations) for part in conflicting)
        ):
            moved: list[Part] = []
            for rows in staging.read_in_steps(_STOCK, reading.parts):
                dated = rows.drop_columns(["bucket", "date"])
                moved += staging.write(
                    _STOCK, dated.append_column("date", pa.repeat(day, len(rows)))
                )
            changes.parts = [part for part in changes.parts if part not in reading.parts] + moved
            reading.parts = moved
            update = {"span": DateRange(day, day), "is_dated_back": True}
            changes.origins[name] = changes.origins[name].model_copy(update=update)
