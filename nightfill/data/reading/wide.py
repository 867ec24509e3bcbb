"""Sheets with a column for each location or each period, read as if each cell were a row."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nightfill.core.errors import InputError
from nightfill.data.reading.cells import Batch, Cells, Sheet, as_text
from nightfill.data.reading.header import Layout, plain
from nightfill.data.reading.notation import names_a_period, number_readings
from nightfill.data.reading.rows import TOTAL, data_rows, is_total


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
    others = _unread_columns(long, layout, across, wide)
    labels = [sheet.header[at].removesuffix(" 00:00:00") for at in wide]
    for name in (name for name, times in Counter(labels).items() if times > 1):
        raise InputError(f'{sheet.name}: two columns are called "{name}". Rename or remove one.')
    # A sale of 0 is no row, as in the periods of a year that are still to come.
    nothing = ("", "0") if table.name == "sales" else ("",)

    def batches(positions: list[int]) -> Iterator[Batch]:
        for batch in data_rows(sheet, layout, keys, also=[*wide, *others]):
            for name in keys.keys() & {"sku", "location"}:
                batch = batch.keep(~is_total(batch.cells[keys[name]]))
            for at in (at for at in others if _holds_figures(batch.cells[at])):
                raise _passed_over(sheet, layout, across, [*labels, sheet.header[at]])
            values = Cells.interleaved([batch.cells[at] for at in wide])
            filled = np.flatnonzero(values.where(lambda cell: as_text(cell) not in nothing))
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


def _unread_columns(sheet: Sheet, layout: Layout, across: str, wide: list[int]) -> list[int]:
    """Return the unread columns that may be a new location, or a period written another way."""
    return [
        at
        for at, name in enumerate(sheet.header)
        if plain(name) not in {"", *layout.known_names}
        and not any(map(TOTAL.fullmatch, name.split()))
        and (across == "location" or wide[0] < at < wide[-1] or any(map(str.isdigit, name)))
    ]


def _holds_figures(cells: Cells) -> bool:
    texts = {as_text(cells.values[code]) for code in np.unique(cells.codes)} - {""}
    return bool(texts) and all(map(number_readings, texts))


def _passed_over(sheet: Sheet, layout: Layout, across: str, names: list[str]) -> InputError:
    """Say that the last of these headings would lose its figures."""
    listed = ", ".join(f'"{name}"' for name in names)
    remedy = (
        f"If it is a location, set location_columns = [{listed}] under {layout.section}"
        if across == "location"
        else "If it is a period, write its heading as 2024-01 or 2024-01-31"
    )
    return InputError(
        f'{sheet.name}: column "{names[-1]}" holds numbers, as the column of each {across} does. '
        f'{remedy}. If not, set ignore = ["{names[-1]}"] under {layout.section}.'
    )
