"""CSV files whose text does not run as a formula when a spreadsheet opens them."""

import pandas as pd


def defuse(rows: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before text that starts with =, +, -, @, a tab or a line break."""
    defused = rows.copy()
    for name in rows.select_dtypes(["str", "category"]):
        text = rows[name].astype("str")
        defused[name] = text.mask(text.str.match(r"[=+\-@\t\r\n]"), "'" + text)
    return defused


def as_csv(rows: pd.DataFrame, *, header: bool = True) -> str:
    """Return rows as CSV with their text defused, and numbers to a spreadsheet's 15 digits."""
    # pandas' own `float_format` is slow.
    numbers = {
        name: ["" if value != value else f"{value:.15g}" for value in column.tolist()]
        for name, column in rows.select_dtypes(float).items()
    }
    cells = defuse(rows).assign(**pd.DataFrame(numbers, rows.index, dtype=object))
    return str(cells.to_csv(index=False, header=header, lineterminator="\n"))
