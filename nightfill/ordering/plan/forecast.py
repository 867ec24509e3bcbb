"""What the forecast expects of the months that a plan looks at."""

from dataclasses import dataclass

from nightfill.core.arrays import Floats


@dataclass(frozen=True)
class PlanForecast:
    """Series by day, from the run date until the plan's last order has been sold."""

    daily_mean: Floats
    lift: Floats
    """The factor that planned prices and promotions have in it."""
    log_price: Floats
    """log(planned price / regular price)."""
