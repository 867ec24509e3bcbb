"""Dates and numbers as people write them. What can be read two ways is never guessed."""

import re
import unicodedata
from calendar import month_name
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import Generic, TypeVar

Value = TypeVar("Value")

_ORDERS = ("dmy", "mdy", "ymd")
_MONTHS = {name.lower(): number for number, name in enumerate(month_name) if name}
_EXCEL_EPOCH = datetime.combine(date(1899, 12, 30), time())
_FIRST_SERIAL = 20_000  # In 1954. A smaller number is no date.
_SERIAL = re.compile(r"\d{5}(\.\d+)?")
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/., ]+)(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?"
    r"[-/., ]+(\d{4}|\d{1,2})\.?"
    r"(?:(?:,? +|t)(\d{1,2}):(\d\d)(?::\d\d(?:[.,]\d+)?)? *([ap]m)? *(z|utc|gmt|[+-][\d:]{2,5})?)?"
)
_MONTH = re.compile(r"(\d{4})[-/.m ]?(\d\d)|(\d\d?)[-/.](\d{4})|([a-z]{3,9})[-/.' ]*(\d\d|\d{4})")
CURRENCY = re.compile(r"[A-Z]{0,2}\$|[€£¥₹₽₩₺]|zł|Kč|kr\.?|Fr\.|[A-Z]{3}")
_NUMBER = re.compile(
    r"(?P<before>[-+(]?)(?P<digits>[\d.,' ]*\d[.,]?)"
    r"(?P<exponent>[eE][-+]?\d{1,3})? *(?P<after>[-)]?)"
)
_DIGITS = {
    # The last form is how India groups digits: 12,34,567.
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,' ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d*)?"),
}


class AmbiguousError(ValueError):
    """A value can be read in several ways, and nothing has shown which is meant."""


@dataclass
class Notation(Generic[Value]):
    """One file's way of writing dates, or numbers: a setting, or else what its values show."""

    readings: Callable[[str], dict[str, Value]]
    """Gives the value of a text under each convention that allows it."""
    setting: str | None
    _shown: set[str] | None = field(default=None, init=False)

    def learn(self, texts: Iterable[str]) -> None:
        """Rule out the conventions under which one of these texts would be invalid."""
        if self.setting:
            return
        for allowed in filter(None, map(self.readings, texts)):
            self._shown = set(allowed) if self._shown is None else self._shown & allowed.keys()

    def read(self, text: str, usual: str | None = None) -> Value:
        """Return a text's value. `usual` settles a tie, unless the file speaks against it."""
        readings = self.readings(text)
        if self.setting:
            readings = {name: value for name, value in readings.items() if name == self.setting}
        if len(set(readings.values())) > 1 and self._shown:
            readings = {name: value for name, value in readings.items() if name in self._shown}
            if usual in readings:
                return readings[usual]
        if len(set(readings.values())) > 1:
            raise AmbiguousError
        if not readings:
            raise ValueError
        return next(iter(readings.values()))


def number_readings(text: str) -> dict[str, float]:
    """Return the number under each decimal mark that allows it. (5) and 5- are negative."""
    plain = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2019", "'")
    match = _NUMBER.fullmatch(plain)
    if not match:
        return {}
    signs = match["before"] + match["after"]
    if signs not in ("", "+", "-", "()"):
        return {}
    sign, digits = "-" if signs in ("-", "()") else "", match["digits"].strip()
    return {
        mark: float(
            sign + re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".") + (match["exponent"] or "")
        )
        for mark, pattern in _DIGITS.items()
        if pattern.fullmatch(digits)
    }


def date_readings(text: str, setting: str | None) -> dict[str, date]:
    """Return the date, or the moment, under each order of day, month and year that allows it."""
    if (plain := _plain_date(text)) is not None:
        return dict.fromkeys(_ORDERS, plain)
    match = _DATE.fullmatch(unicodedata.normalize("NFKC", text).lower())
    if not match:
        return {}
    one, separator, two, three, *clock = match.groups()
    readings = {}
    for order in [setting] if setting else _ORDERS:
        roles = _roles_by_form(one, two) or setting or _roles_by_custom(order, separator)
        parts = dict(zip(roles, (one, two, three), strict=False))
        with suppress(ValueError, KeyError, StopIteration):
            day = date(_year(parts["y"]), _month(parts["m"]), int(parts["d"]))
            readings[order] = _at(day, *clock) if clock[0] else day
    return readings


def month_reading(text: str) -> date | None:
    """Return the first day of a month written as 2026-03, 03/2026, Mar-26 or March 2026."""
    if match := _MONTH.fullmatch(text.lower()):
        with suppress(ValueError, StopIteration):
            year, month = match[1] or match[4] or match[6], match[2] or match[3] or match[5]
            return date(_year(year), _month(month), 1)
    return None


def names_a_period(text: str) -> bool:
    """Whether a text can be read as a day or a month of about these times."""
    days = [*date_readings(text, None).values(), month_reading(text)]
    return any(day and 1990 <= day.year < 2070 for day in days)


def is_serial(text: str) -> bool:
    """Whether a date is written as the number that a spreadsheet stores."""
    return bool(_SERIAL.fullmatch(text))


def excel_date(days: float) -> date:
    """Return the date that a spreadsheet stores as a number, or that is written 20240131."""
    if (plain := _plain_date(f"{days:.10g}")) is None:
        raise ValueError
    return plain


def _plain_date(text: str) -> date | None:
    if _SERIAL.fullmatch(text):
        is_date = float(text) >= _FIRST_SERIAL
        return (_EXCEL_EPOCH + timedelta(float(text))).date() if is_date else None
    try:
        return date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)
    except ValueError:
        return None


def _roles_by_form(one: str, two: str) -> str:
    """Return the order that a month's name or a long year imposes, if any."""
    if one.isalpha():
        return "mdy"
    if len(one) == 4:
        return "ymd"
    return "dmy" if two.isalpha() else ""


def _roles_by_custom(order: str, separator: str) -> str:
    """Return the order to try. Points put the day first; only dashes put a short year first."""
    if separator.startswith("."):
        return "dmy"
    return "" if order == "ymd" and separator != "-" else order


def _year(text: str) -> int:
    if len(text) not in (2, 4):
        raise ValueError
    return int(text) if len(text) == 4 else int(text) + (2000 if int(text) < 69 else 1900)


def _month(text: str) -> int:
    if text.isdigit():
        return int(text)
    return next(number for name, number in _MONTHS.items() if name.startswith(text))


def _at(day: date, hour: str, minute: str, half: str | None, zone: str | None) -> datetime:
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    offset = "Z" if zone in ("z", "utc", "gmt") else zone or ""
    return datetime.fromisoformat(f"{day}T{hours:02}:{minute}{offset}")
