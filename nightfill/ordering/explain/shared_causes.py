"""One exception for each cause, however many lines it touches."""

import pandas as pd

from nightfill.history.series import KEY
from nightfill.ordering import schemas
from nightfill.ordering.explain.sentences import paragraphs


def by_cause(lines: pd.DataFrame) -> pd.DataFrame:
    """Return the exceptions, with those that share a `cause` as one. `lines` come largest first.

    It has their money in all, the message of the largest, and the keys in which they agree. An
    order that is both overdue and worth expediting is an overdue one.
    """
    lines = lines.fillna({"cause": ""})
    shared = (lines.cause != "") & lines.duplicated("cause", keep=False)
    is_risk = lines.kind == "backorder_risk"
    of_overdue = is_risk & lines.cause.isin(lines.cause[lines.kind == "overdue"])
    groups = lines[shared & ~of_overdue].groupby("cause")
    largest, keys = groups.first(), [*KEY, "supplier"]
    rows = largest.assign(
        lines=groups.size(),
        running_out=lines.cause[of_overdue].value_counts().reindex(largest.index, fill_value=0),
    ).reset_index()
    several = rows.lines > 1
    sentences = [
        (several, "{lines:,} lines have one cause: {cause}."),
        (several & (rows.location == ""), "The largest is {sku}."),
        (several & (rows.location != ""), "The largest is {sku} at {location}."),
        (rows.lines > 0, "{message}"),
        (rows.running_out > 0, "Of its lines, {running_out:,} may run out before it comes."),
    ]
    merged = largest.assign(
        **largest[keys].where(groups[keys].nunique() == 1, ""),
        message=paragraphs(rows, sentences).to_numpy(),
        money_at_risk=groups.money_at_risk.sum().round(2),
    )
    return pd.concat([lines[~shared].assign(cause=""), merged.reset_index()])[schemas.EXCEPTIONS]
