"""The classes with which an input table is declared."""

import math
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import pyarrow as pa

TEXT = pa.dictionary(pa.int32(), pa.string())
LARGEST_NUMBER = 1e12  # A larger figure is a barcode or a placeholder.


class ColumnKind(Enum):
    """What a column holds, in the words that messages and the reference use."""

    TEXT = "text"
    DATE = "a date"
    NUMBER = "a number"
    MONEY = "an amount"
    WHOLE = "a whole number"
    CHANGE = "a share"
    FLAG = "yes or no"
    WEEKDAYS = "weekdays such as Mon,Thu"

    @property
    def arrow(self) -> pa.DataType:
        """The type that the lake stores."""
        if self is ColumnKind.DATE:
            return pa.date32()
        return TEXT if self in (ColumnKind.TEXT, ColumnKind.WEEKDAYS) else pa.float64()


@dataclass(frozen=True)
class Column:
    """One column. Bounds are inclusive, except `above`; a blank takes the first of `choices`."""

    name: str
    kind: ColumnKind
    doc: str
    required: bool = False
    least: float = -math.inf
    above: float = -math.inf
    most: float = math.inf
    choices: tuple[str, ...] = ()
    also_called: tuple[str, ...] = ()
    """Names under which exports often hold it, and which must not be passed over in silence."""
    synonyms: tuple[str, ...] = ()
    """Names under which it is read, in a sheet that lacks its own."""
    blank_is_zero: bool = False
    takes_months: bool = False
    """Whether a month such as 2026-03 stands for its first day."""
    is_a_close: bool = False
    """Whether it dates a day's close, so that a moment before noon stands for the day before."""

    @property
    def is_share(self) -> bool:
        """Whether 20% is a way to write 0.2."""
        return self.most == 1 or self.kind is ColumnKind.CHANGE

    @property
    def expectation(self) -> str:
        """What a valid value is, in words."""
        if self.choices:
            return f"one of {', '.join(self.choices)}"
        bounds = {"from": self.least, "above": self.above, "up to": self.most}
        words = [f"{word} {bound:g}" for word, bound in bounds.items() if math.isfinite(bound)]
        return " ".join([self.kind.value, *words])


@dataclass(frozen=True)
class Table:
    """One input table."""

    name: str
    doc: str
    columns: tuple[Column, ...]
    key: tuple[str, ...]
    """What two rows have in common when they speak of the same thing."""
    dated: bool = False
    """Whether rows accumulate by `date`. Otherwise the newest reading replaces the last."""
    totals: tuple[str, ...] = ()
    """The columns that add up over the rows of a key. Without any, a key has one row."""
    has_plans: bool = False
    """Whether its future rows matter."""
    carries_forward: bool = False
    """Whether a row holds until the next row of its key."""
    blank_location_is_all: bool = False
    """Whether a row without a location holds for all. Otherwise it means the only one."""
    optional: bool = False
    """Whether a night can do without its newest rows."""
    period: tuple[str, str] | None = None
    """Two date columns of which the second must not come before the first."""
    either: tuple[str, str] | None = None
    """Two date columns of which a row must give at least one."""
    skips_returns: bool = False
    """Whether a row with a negative `quantity` is left out."""
    keeps_orders: bool = False
    """Whether the lake notes each row's order, so that a later file can correct that order."""
    holds_bad_rows: bool = False
    """Whether a few bad rows only hold their order lines. In other tables they stop the night."""

    @cached_property
    def measure(self) -> Column | None:
        """The one figure of a day that it requires, which fills the cells of a wide sheet."""
        figures = [c for c in self.columns if c.required and c.kind.arrow == pa.float64()]
        return figures[0] if len(figures) == 1 and "date" in self.by_name else None

    @cached_property
    def by_name(self) -> dict[str, Column]:
        """The columns by their names."""
        return {column.name: column for column in self.columns}

    @cached_property
    def schema(self) -> pa.Schema:
        """The columns as the lake stores them."""
        return pa.schema([(column.name, column.kind.arrow) for column in self.columns])
