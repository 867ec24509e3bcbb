"""Names for the array types that the pure packages exchange."""

from collections.abc import Sequence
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

    @classmethod
    def stack(cls, parts: Sequence[Self]) -> Self:
        """Return the rows of all the parts, whose fields must be arrays."""
        return cls(*(np.concatenate([getattr(p, one.name) for p in parts]) for one in fields(cls)))


def _take(values: Any, rows: Ints | Bools) -> Any:
    return values[rows] if isinstance(values, np.ndarray) else values.take(rows)
