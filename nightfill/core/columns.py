"""How a table's columns are declared: each with its type, its unit and its meaning."""

from typing import NamedTuple

TEXT, FLAG, DATE, INTEGER = ("str", ""), ("bool", ""), ("datetime64[s]", ""), ("int64", "")
UNITS, DAYS, MONEY = ("float64", "selling units"), ("float64", "days"), ("float64", "money")
PER_UNIT, SHARE, NUMBER = ("float64", "money a unit"), ("float64", "0 to 1"), ("float64", "")


class ColumnSpec(NamedTuple):
    """One column. A `float64` column of whole numbers may also be held as integers."""

    dtype: str
    unit: str
    meaning: str


class ColumnCatalogue(dict[str, ColumnSpec]):
    """The columns of some related tables. Within it, a name has one meaning."""

    def declare(self, *columns: tuple[str, tuple[str, str], str]) -> list[str]:
        """Add columns, and return their names. Names with one meaning share an entry."""
        specs = {n: ColumnSpec(*kind, text) for names, kind, text in columns for n in names.split()}
        if twice := specs.keys() & self.keys():
            raise ValueError(f"These columns are declared twice: {sorted(twice)}.")
        self.update(specs)
        return list(specs)
