from datetime import date

import pytest

from nightfill.history.shop import public_holidays
from nightfill.settings.shop import ShopSettings


@pytest.mark.parametrize(
    ("country", "day", "is_holiday"),
    [
        ("GB", "2026-04-06", True),
        ("gb-sct", "2026-04-06", False),
        ("GB-SCT", "2026-11-30", True),
        ("GB", "2026-11-30", False),
        ("CA", "2026-10-12", True),
        ("DE", "2026-01-06", False),
        ("DE-BY", "2026-01-06", True),
        ("NL", "2026-12-25", True),
    ],
)
def test_a_country_has_the_holidays_of_most_of_its_parts(country, day, is_holiday):
    holidays = public_holidays(ShopSettings(country=country).country, range(2026, 2027))
    assert (date.fromisoformat(day) in holidays) == is_holiday


def test_an_unknown_subdivision_is_refused_with_the_known_ones():
    with pytest.raises(ValueError, match="GB, GB-ENG, GB-NIR, GB-SCT, GB-WLS"):
        ShopSettings(country="GB-XX")
