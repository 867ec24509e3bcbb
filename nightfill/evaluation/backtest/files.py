"""The files that a user may hand to a backtest: forecasts, and an opening stock."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from nightfill.core.arrays import Floats
from nightfill.core.errors import InputError
from nightfill.data.reading.convert import Clock, Conversion
from nightfill.data.reading.files import find_files, open_file
from nightfill.data.reading.header import Layout
from nightfill.data.schema import Column, ColumnKind, Table
from nightfill.data.tables import TABLES
from nightfill.history.series import KEY
from nightfill.ordering.terms import days_until, plain_text, rows_of
from nightfill.runtime.runs import Run
from nightfill.settings.sources import Source

_STOCK = TABLES["stock"].by_name
OPENING = Table(
    "opening stock",
    "The stock on the first morning.",
    tuple(_STOCK[name] for name in (*KEY, "on_hand")),
    key=tuple(KEY),
)
FORECAST = Table(
    "forecast",
    "Daily demand as somebody else forecast it.",
    (
        *(_STOCK[name] for name in KEY),
        Column("date", ColumnKind.DATE, "The day that is forecast.", required=True),
        Column("mean", ColumnKind.NUMBER, "The units expected.", required=True, least=0),
        Column("made_on", ColumnKind.DATE, "The morning from which the row was known."),
    ),
    key=(*KEY, "date", "made_on"),
)


def read_table(run: Run, path: Path, table: Table) -> pd.DataFrame:
    """Read and validate a file, or a folder of them, as the inputs are."""
    layout, clock = Layout(table, Source()), Clock(run.settings.shop.timezone, run.date)
    parts = [
        part
        for file in find_files(run.home, table.name, str(path.absolute())).values()
        for part in Conversion(open_file(file, str(file), layout), layout, clock).rows()
    ]
    if not sum(map(len, parts)):
        raise InputError(
            f"{path}: found no rows. Name a file with the columns {', '.join(table.by_name)}."
        )
    rows = plain_text(pa.concat_tables(parts).to_pandas(date_as_object=False))
    rows["location"] = rows.location.replace("", run.view.only_location)
    repeated = rows[rows.duplicated(list(table.key))]
    if len(repeated):
        raise InputError(
            f"{path}, row {repeated.row.iloc[0]}: an earlier row has the same "
            f"{', '.join(table.key)}. Keep one of them."
        )
    return rows.drop(columns="row")


def forecast_on(day: date, rows: pd.DataFrame, series: pd.DataFrame, days: int) -> Floats:
    """Return the newest forecast known on a morning, series by day. NaN where there is none."""
    known = rows[~(days_until(rows.made_on, day) > 0)].sort_values("made_on", na_position="first")
    known = known.drop_duplicates([*KEY, "date"], keep="last")
    row, ahead = rows_of(series, known), days_until(known.date, day).astype(int)
    within = (row >= 0) & (ahead >= 0) & (ahead < days)
    mean = np.full((len(series), days), np.nan)
    mean[row[within], ahead[within]] = known["mean"].to_numpy()[within]
    return mean
