"""The forward plan: the coming weeks' orders, stock and cash, and a supplier's share of them."""

from dataclasses import asdict, dataclass
from typing import Annotated

import pandas as pd
import pyarrow as pa
from fastapi import APIRouter, Depends, HTTPException, Response

from nightfill.core.csv_text import defuse
from nightfill.desk import background, charts
from nightfill.desk.listing import Chosen, Listing
from nightfill.desk.present import BEING_WORKED_OUT
from nightfill.desk.visit import Visit, Visitor, download
from nightfill.orderbook.book import RefusedError
from nightfill.ordering.plan.forward_buy import CAUSES
from nightfill.ordering.plan.start import GROUP
from nightfill.reports.plan import FIGURES, by_group, by_week
from nightfill.runtime.plan_files import PlanChange, supplier_share, with_changes

router = APIRouter(prefix="/plan")


@dataclass
class Focus:
    """The part of the plan that a visitor looks at. Blank is all."""

    supplier: str = ""
    category: str = ""
    location: str = ""


def _changes(visit: Visit, seconds: float) -> tuple[pd.DataFrame, list[PlanChange], str]:
    """Return the night's plan, what buyers have changed in it, and which changes it lacks yet."""
    if (plan := visit.present.night.plan) is None:
        raise HTTPException(404, "The newest night made no plan.")
    return plan, *visit.present.plan_changes(visit.book, seconds)


@router.get("")
def plan_page(visit: Visitor, choice: Chosen, focus: Annotated[Focus, Depends()]) -> Response:
    """Chart the weeks, and list them or the totals of each supplier, category or location."""
    night, changes, behind = _changes(visit, background.GLANCE_SECONDS)
    whole = plan = with_changes(night, changes)
    for column, name in asdict(focus).items():
        plan = plan[plan[column] == name] if name else plan
    weeks, group = by_week(plan), choice.show if choice.show in GROUP else None
    rows = by_group(plan, group) if group else weeks.assign(name=weeks.week.astype("str"))
    rows = rows.assign(ahead=rows[CAUSES].sum(axis=1))
    listing = Listing(pa.Table.from_pandas(rows), ["name"], list(rows.columns))
    return visit.page(
        "plan.html",
        made_on=whole.made_on.iloc[0].date(),
        focus=asdict(focus),
        names={group: sorted(set(whole[group].unique()) - {""}) for group in GROUP},
        behind=behind,
        is_working=behind.endswith(BEING_WORKED_OUT),
        weeks=len(weeks),
        totals=_totals(weeks),
        charts=charts.plan_charts(weeks) if len(weeks) else [],
        group=group,
        rows=listing.page(choice),
    )


def _totals(weeks: pd.DataFrame) -> pd.Series:
    """Return the sums of all weeks, with the stock at the end of the last."""
    totals = weeks[[column.source for column in FIGURES]].sum()
    totals["stock_value"], totals["ahead"] = weeks.stock_value[-1:].sum(), totals[CAUSES].sum()
    return totals


@router.get("/share")
def share(visit: Visitor, focus: Annotated[Focus, Depends()]) -> Response:
    """Download what a supplier may expect to be ordered, by product and week."""
    (_, changes, behind), results = _changes(visit, background.PATIENCE_SECONDS), visit.results
    if behind:
        raise RefusedError(behind)
    rows = supplier_share(results.run.outputs, focus.supplier, changes)
    if rows.empty:
        raise HTTPException(404, "The plan buys nothing from this supplier.")
    if focus.location:
        rows = rows[rows.location == focus.location]
    if focus.category:
        rows = rows[results.categories(rows.sku) == focus.category]
    name = " ".join(filter(None, asdict(focus).values()))
    return download(defuse(rows).to_csv(index=False), f"{results.run.date} plan {name}.csv")
