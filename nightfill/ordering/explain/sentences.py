"""Sentences for many rows at once."""

from string import Formatter

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools

_DIGITS = {
    "units": (1, ",.12g"),
    "exact": (3, ",.12g"),
    "money": (2, ",.2f"),
    "price": (4, ",.12g"),
}


def say(rows: pd.DataFrame, where: pd.Series | Bools, template: str) -> pd.Series:
    """Return the template, filled in from each row `where` it applies.

    Besides Python's own formats there are `units` (one decimal at most), `exact`, `money`,
    `price` and `days`. The rows' text is only ever a value, so braces in it do no harm.
    """
    chosen = np.flatnonzero(where)
    pattern, columns = "", []
    for text, name, spec, _ in Formatter().parse(template):
        pattern += text
        if name:
            values = rows[name].iloc[chosen]
            if spec in _DIGITS:
                decimals, spec = _DIGITS[spec]
                values = values.astype(float).round(decimals) + 0.0  # Adding 0 turns -0 into 0.
            elif spec == "days":
                counts = values.astype(int).astype("str")
                values, spec = counts + np.where(counts == "1", " day", " days"), ""
            pattern += f"{{:{spec}}}"
            columns.append(values.tolist())
    sentences = list(map(pattern.format, *columns)) if columns else [pattern] * len(chosen)
    return pd.Series(sentences, index=rows.index[chosen], dtype="str")


def paragraphs(rows: pd.DataFrame, sentences: list[tuple[pd.Series, str]]) -> pd.Series:
    """Return for each row the sentences that apply to it, in order."""
    text = np.full(len(rows), "", object)
    for where, template in sentences:
        if where.any():
            text[where.to_numpy()] += say(rows, where, f" {template}").to_numpy(object)
    return pd.Series(text, index=rows.index, dtype="str").str.slice(1)
