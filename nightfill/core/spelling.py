"""Helpers for messages: "did you mean" suggestions, and short lists of names."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


def nearest(name: str, known: Collection[str], similarity: float = 0.6) -> str | None:
    """Return the known name that is most like this one, if any is alike enough (0 to 1)."""
    spellings = {each.lower(): each for each in known}
    matches = get_close_matches(name.lower(), spellings, n=1, cutoff=similarity)
    return spellings[matches[0]] if matches else None


def did_you_mean(name: str, known: Collection[str]) -> str:
    """Return a sentence that suggests the nearest name, or else lists them all."""
    near = nearest(name, known)
    return f"Did you mean {near}?" if near else f"Choose from: {', '.join(known)}."


def of_location(name: str) -> str:
    """Return "of North ", or nothing in a shop whose one location has no name."""
    return f"of {name} " if name else ""


def some(every: Iterable[str], listed: int = 3) -> str:
    """Return the first few names in order, and the count of the rest."""
    names = sorted(set(every))
    more = len(names) - listed
    return ", ".join(names[:listed]) + (f" and {more:,} more" if more > 0 else "")
