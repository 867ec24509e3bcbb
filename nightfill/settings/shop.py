"""Where the shop is, and how fresh its data must be."""

from datetime import date, datetime
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, Field, field_validator
from tzlocal import get_localzone_name

from nightfill.settings.section import Section


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f'expected a time zone such as "Europe/Berlin", got "{name}".') from None
    return name


TimeZone = Annotated[str, AfterValidator(_known_zone)]


class ShopSettings(Section):
    """Where the shop is."""

    timezone: TimeZone = Field(
        default_factory=lambda: get_localzone_name() or "UTC", examples=["Europe/Berlin"]
    )
    """The zone that business dates are in. By default, the machine's."""

    country: str | None = Field(default=None, examples=["DE-BY"])
    """The ISO code of the country (`GB`) or of its part (`GB-SCT`) whose public holidays the
    forecast knows. A country has those that over half of its parts keep."""

    @field_validator("country")
    @classmethod
    def _has_holidays(cls, country: str | None) -> str | None:
        if country is None:
            return None
        # The registry lists the codes without loading every country's calendar.
        from holidays.registry import EntityLoader

        code, dash, part = country.upper().partition("-")
        if code not in EntityLoader.get_country_codes():
            raise ValueError(f'expected an ISO country code such as "DE", got "{country}".')
        if dash:
            from holidays import country_holidays

            names = country_holidays(code).subdivisions
            parts = [name for name in names if name.isupper() or name.isdigit()]
            if part not in parts:
                known = ", ".join([code, *(f"{code}-{name}" for name in parts)])
                raise ValueError(f'expected one of {known}, got "{country}".')
        return country.upper()

    def today(self) -> date:
        """The date in the shop at this moment."""
        return datetime.now(ZoneInfo(self.timezone)).date()


class Checks(Section):
    """How fresh the inputs must be."""

    max_age_days: int = Field(default=2, ge=0, le=366)
    """The trading days that sales or stock may lag. An age equal to it passes."""
