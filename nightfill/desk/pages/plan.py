"""The forward plan: the coming weeks' orders, stock and cash, and a supplier's share of them."""

from dataclasses import asdict, dataclass
from typing import Annotated

import pandas as pd
import pyarrow as pa
from fastapi import APIRouter, Depends, HTTPException, Response

from nightfill.core.csv_text import defuse
from nightfill.desk import charts
from nightfill.desk.listing import Chosen, Listing
from nightfill.desk.visit import Visit, Visitor, download
from nightfill.ordering.plan.forward_buy import CAUSES
from nightfill.ordering.plan.start import GROUP
from nightfill.reports.plan import FIGURES, by_group, by_week
from nightfill.runtime.plan_files import supplier_share

router = APIRouter(prefix="/plan")


@dataclass
class Focus:
    """The part of the plan that a visitor looks at. Blank is all."""

    supplier: str = ""
    category: str = ""
    location: str = ""


def _plan(visit: Visit) -> pd.DataFrame:
    if (plan := visit.results.plan) is None:
        raise HTTPException(404, "The newest night made no plan.")
    return plan


@router.get("")
def plan_page(visit: Visitor, choice: Chosen, focus: Annotated[Focus, Depends()]) -> Response:
    """Chart the weeks, and list them or the totals of each supplier, category or location."""
    whole = plan = _plan(visit)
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
        names={group: whole[group].cat.categories.drop("", errors="ignore") for group in GROUP},
        weeks=len(weeks),
        totals=weeks[[column.source for column in FIGURES]].sum(),
        charts=charts.plan_charts(weeks) if len(weeks) else [],
        group=group,
        rows=listing.page(choice),
    )


@router.get("/share")
def share(visit: Visitor, supplier: str) -> Response:
    """Download what a supplier may expect to be ordered, by product and week."""
    if not supplier or supplier not in _plan(visit).supplier.cat.categories:
        raise HTTPException(404, "The plan has no such supplier.")
    run = visit.results.run
    rows = defuse(supplier_share(run.outputs, supplier))
    return download(rows.to_csv(index=False), f"{run.date} plan {supplier}.csv")
