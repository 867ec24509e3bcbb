"""All that forecasting needs of a shard, once its history has been turned into features."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightfill.arrays import Floats
from nightfill.features.catalogue import LEVEL
from nightfill.features.signals import Scene
from nightfill.features.table import Rows
from nightfill.history.series import is_launching


@dataclass(frozen=True)
class Outlook:
    """The series as they stand on the run date."""

    series: pd.DataFrame
    rows: Rows
    baseline: Floats
    """Level times day shape times lift: series by day ahead."""


def outlook(scene: Scene, rows: Rows) -> Outlook:
    """Return the outlook. A series that never sold has no demand, unless it is being launched."""
    panel, shop = scene.history.panel, scene.shop
    series = panel.series[["sku", "location", "category", "department"]].assign(
        price=panel.prices.regular,
        planned_price=panel.prices.planned,
        has_sold=panel.sold.any(axis=1),
        launching=is_launching(panel.series.launched_on, shop.days),
        sales_age_days=shop.sales_age_days[scene.place],
        stale=shop.stale[scene.place],
    )
    level = np.where(series.has_sold | series.launching, rows.column(LEVEL), 0)
    return Outlook(series, rows, level[:, None] * scene.opportunity[:, shop.days.past :])
