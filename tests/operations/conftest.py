"""One small grocer and its undisturbed night, which each way of running it must reproduce."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from nightfill.runtime.reruns import orders_csv
from tests.support.homes import read_orders, run_night, write_grocer

TABLES = ("sales", "stock", "offers", "suppliers", "products", "purchase_orders")


class Grocer:
    def __init__(self, folders):
        self._folders = folders
        # It is now between 03:00 and 22:00 in this zone, so that no test runs across midnight,
        # and the date there is not UTC's whenever such a zone exists.
        zones = [ZoneInfo(f"Etc/GMT{hours:+d}") for hours in range(-14, 13)]
        utc_date = datetime.now(ZoneInfo("UTC")).date()
        self.zone = max(
            (zone for zone in zones if 3 <= datetime.now(zone).hour < 22),
            key=lambda zone: datetime.now(zone).date() != utc_date,
        )
        self.today = datetime.now(self.zone).date()
        self.night = run_night(self.home(), self.today)
        assert len(read_orders(self.night)) > 0
        assert self.night.facts()["train"]["rows"] > 0
        self.orders = orders_csv(self.night)

    def home(self, settings="", path=None):
        """Write the same inputs into a new home."""
        settings = f'[shop]\ntimezone = "{self.zone}"\n{settings}'
        return write_grocer(path or self._folders.mktemp("shop"), self.today, settings, TABLES)

    def days_ago(self, days):
        return self.today - timedelta(days)


@pytest.fixture(scope="session")
def grocer(tmp_path_factory):
    return Grocer(tmp_path_factory)
