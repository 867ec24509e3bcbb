"""Names for the array types that the pure packages exchange."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


@dataclass(frozen=True)
class ByRow:
    """Fields with one row for each series or offer: arrays, objects with a `take`, or None."""

    def take(self, rows: Ints | Bools) -> Self:
        """Return some of the rows."""
        values = (getattr(self, field.name) for field in fields(self))
        return type(self)(*(None if each is None else _take(each, rows) for each in values))


def _take(values: Any, rows: Ints | Bools) -> Any:
    return values[rows] if isinstance(values, np.ndarray) else values.take(rows)
