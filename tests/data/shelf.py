"""A home that tests write text files into, and read tables back from."""

from datetime import date

import pandas as pd
import pytest

from nightfill.core.errors import InputError
from nightfill.data.ingest import Occasion, ingest
from nightfill.data.lake import Lake
from nightfill.home import Home
from nightfill.settings import load_settings

DAY = date(2024, 4, 1)
ONE_SALE = "sku,date,quantity\nA,2024-03-01,1\n"


class Shelf:
    def __init__(self, path):
        self.home = Home(path)

    def put(self, name, content):
        path = self.home.inputs / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def configure(self, settings):
        self.home.path.mkdir(exist_ok=True)
        self.home.settings_file.write_text(settings, encoding="utf-8")

    def ingest(self, day=DAY):
        settings = load_settings(self.home)
        return ingest(Occasion.live(self.home, settings, day), settings, {})

    def read(self, table, *columns, day=DAY):
        return rows_of(self.ingest(day).view.read(table, columns=columns))

    def confirm(self, issues):
        Lake(self.home, load_settings(self.home).lake).confirm(issues)

    def refusal(self):
        with pytest.raises(InputError) as raised:
            self.ingest()
        return str(raised.value)

    def lake_files(self):
        files = (self.home.state / "lake").rglob("*")
        return {path: path.read_bytes() for path in files if path.is_file()}


def rows_of(frame):
    """Return sorted tuples, with dates as text and None for what is missing."""
    dates = {name: frame[name].dt.strftime("%Y-%m-%d") for name in frame.select_dtypes("datetime")}
    rows = frame.assign(**dates).itertuples(index=False)
    return sorted((tuple(None if pd.isna(v) else v for v in row) for row in rows), key=str)
