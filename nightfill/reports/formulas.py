"""Keeping text from running as a formula when a spreadsheet opens a CSV file."""

import pandas as pd


def defuse(rows: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before text that starts with =, +, -, @, a tab or a line break."""
    defused = rows.copy()
    for name in rows.select_dtypes(["str", "category"]):
        text = rows[name].astype("str")
        defused[name] = text.mask(text.str.match(r"[=+\-@\t\r\n]"), "'" + text)
    return defused
