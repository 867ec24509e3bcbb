"""Help for a name that was nearly right."""

from collections.abc import Collection
from difflib import get_close_matches


def nearest(name: str, known: Collection[str], likeness: float = 0.6) -> str | None:
    """Return the known name that is most like this one, if any is alike enough (0 to 1)."""
    return next(iter(get_close_matches(name.lower(), known, n=1, cutoff=likeness)), None)


def did_you_mean(name: str, known: Collection[str]) -> str:
    """Return a sentence that suggests the nearest name, or else lists them all."""
    near = nearest(name, known)
    return f"Did you mean {near}?" if near else f"Choose from: {', '.join(known)}."
