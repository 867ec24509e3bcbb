"""The page that shows the clusters of products with a season of their own."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
from markupsafe import Markup

from nightfill.features.patterns.seasons import Seasons
from nightfill.history.days import Days
from nightfill.reports.charts import BLUE, GREY, chart
from nightfill.reports.charts.layers import Line
from nightfill.reports.layout import render_page

NAMED = 5  # Examples that fit under a cluster's chart.


@dataclass(frozen=True)
class Cluster:
    """What the page says of one cluster."""

    peak: str
    share: float
    categories: list[str]
    products: list[str]
    picture: Markup


def render(seasons: Seasons, names: pd.Series, today: date) -> str:
    """Return the page. `names` has the products' names by sku."""
    year, members = Days(today, past=0, ahead=364), seasons.members
    named = (members.sku + " " + names.reindex(members.sku, fill_value="").to_numpy()).str.strip()
    clusters = []
    for number, factors in enumerate(np.exp(seasons.daily(year))[1:], 1):
        own, peak = members.cluster == number, f"{year.dates[factors.argmax()]:%B}"
        lines = [
            Line("Its category", year.dates, np.ones(len(year)), GREY, dashed=True),
            Line("The cluster", year.dates, factors, BLUE),
        ]
        categories = members.category[own & (members.category != "")].value_counts()
        picture = chart(lines, title=f"Peak in {peak}", width=480, height=240)
        clusters.append(
            Cluster(peak, own.mean(), [*categories.index[:NAMED]], [*named[own][:NAMED]], picture)
        )
    flat = (members.cluster == 0).mean()
    return render_page(__name__, "Seasons", clusters=clusters, products=len(members), flat=flat)
