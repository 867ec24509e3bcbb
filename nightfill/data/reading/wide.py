"""Sheets with a column for each location or each period, read as if each cell were a row."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nightfill.data.reading.cells import Batch, Cells, Sheet, as_text
from nightfill.data.reading.header import Layout, plain
from nightfill.data.reading.notation import names_a_period, number_readings
from nightfill.data.reading.rows import TOTAL, data_rows, is_total
from nightfill.errors import InputError


def unpivoted(sheet: Sheet, layout: Layout) -> Sheet:
    """Return a wide sheet with one row for each filled cell, and any other sheet as it is."""
    table, measure = layout.table, layout.table.measure
    if not measure or layout.provides(sheet, measure.name) or not layout.provides(sheet, "sku"):
        return sheet
    across, wide = _across(sheet, layout)
    if not wide:
        return sheet
    width, spread = len(sheet.header), set(wide)
    header = ["" if at in spread else name for at, name in enumerate(sheet.header)]
    long = replace(sheet, header=[*header, across, measure.name], typed_by_people=False)
    keys = {name: at for name, at in layout.positions(long).items() if at < width}
    for name in keys.keys() & table.totals:
        raise InputError(
            f"{sheet.name}: column {sheet.header[keys[name]]} cannot be shared out among the "
            f"columns for each {across}. Give each {across} a row, or ignore that column."
        )
    others = _unused(long, layout, {*keys.values(), width, width + 1}) * (across == "location")
    labels = [sheet.header[at].removesuffix(" 00:00:00") for at in wide]

    def batches(positions: list[int]) -> Iterator[Batch]:
        for batch in data_rows(sheet, layout, keys, also=[*wide, *others]):
            for name in keys.keys() & {"sku", "location"}:
                batch = batch.keep(~is_total(batch.cells[keys[name]]))
            _refuse_figures(batch, sheet, layout, others, labels)
            values = Cells.interleaved([batch.cells[at] for at in wide])
            # A sale of 0 is no row, as in the periods of a year that are still to come.
            nothing = ("", "0") if table.name == "sales" else ("",)
            filled = np.flatnonzero(values.where(lambda cell: as_text(cell) not in nothing))  # noqa: B023
            row, column = np.divmod(filled, len(wide))
            cells = {at: batch.cells[at].take(row) for at in positions if at < width}
            cells |= {width: Cells(labels, column), width + 1: values.take(filled)}
            yield Batch(cells, batch.row_numbers[row])

    return replace(long, batches=batches, across=width)


def _across(sheet: Sheet, layout: Layout) -> tuple[str, list[int]]:
    """Return which of the table's columns the sheet has as headings, and where those are."""
    source, named = layout.source, list(enumerate(sheet.header))
    if source.location_columns:
        return "location", [layout.position(sheet, name) for name in source.location_columns]
    ignored = set(map(plain, source.ignore))
    named = [(at, name) for at, name in named if plain(name) not in ignored]
    if "location" in layout.table.by_name and not layout.provides(sheet, "location"):
        renamed = source.values.get("location", {})
        if places := [at for at, name in named if renamed.get(name, name) in layout.locations]:
            return "location", places
    if layout.provides(sheet, "date"):
        return "", []
    return "date", [at for at, name in named if names_a_period(name)]


def _unused(sheet: Sheet, layout: Layout, used: set[int]) -> list[int]:
    return [
        at
        for at, name in enumerate(sheet.header)
        if at not in used and plain(name) not in {"", *layout.known_names}
        if not TOTAL.fullmatch(name)
    ]


def _refuse_figures(
    batch: Batch, sheet: Sheet, layout: Layout, others: list[int], places: list[str]
) -> None:
    """A further column of numbers may be a location that is new, whose figures would be lost."""
    for at in others:
        texts = set(map(as_text, batch.cells[at].take(np.arange(len(batch.row_numbers))).values))
        if (texts := texts - {""}) and all(map(number_readings, texts)):
            names = ", ".join(f'"{name}"' for name in [*places, sheet.header[at]])
            raise InputError(
                f'{sheet.name}: column "{sheet.header[at]}" holds numbers, as the locations\' '
                f"columns do. If it is a location, set location_columns = [{names}] under "
                f'{layout.section}. If not, set ignore = ["{sheet.header[at]}"] there.'
            )
