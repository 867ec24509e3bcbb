"""What truly happens in a small shop: its sales, its shelves and its suppliers' deliveries.

Nothing here calls nightfill, so that it can judge nightfill. Days count from the first morning.
"""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import count, product

FIRST_MORNING = date(2026, 6, 1)
DAYS_BEFORE = 28
LEAD_DAYS = {"Acme": 4, "Bolt": 6}
SUPPLIER = {f"A{number:02}": list(LEAD_DAYS)[number % 2] for number in range(12)}
LOCATIONS = ("North", "South")
SERIES = list(product(SUPPLIER, LOCATIONS))
COST, PRICE, PACK = 2.5, 5.0, 24


def on(day):
    return FIRST_MORNING + timedelta(int(day))


@dataclass
class Sale:
    series: tuple[str, str]
    day: int
    hour: int
    units: int
    booked: int
    """The day on which the till recorded it. A late return bears its sale's day."""


@dataclass
class Line:
    """A purchase line, from its approval on."""

    series: tuple[str, str]
    units: int
    reference: str = ""
    """The number that the desk gave its order. An order by telephone has none."""
    approved: int = 0
    promised_days: int = 0
    """The days that the desk expects it to take."""
    sent: int | None = None
    listed: int | None = None
    """The day on which it is typed into the ERP."""
    number: str = ""
    deliveries: dict[int, int] = field(default_factory=dict)
    received: int = 0
    received_on: int | None = None
    cancelled_on: int | None = None
    exported: bool = False
    """Whether any night has been shown it."""
    forgotten: bool = False
    """Whether it was lost with the order book."""
    blurred: bool = False
    """Whether false sales or a false count may hide its deliveries since it was last shown."""

    @property
    def cancelled(self):
        return self.cancelled_on is not None

    @property
    def outstanding(self):
        return 0 if self.cancelled else self.units - self.received


class World:
    def __init__(self, random):
        self.random, self.today = random, -DAYS_BEFORE
        self.rate = {series: random.uniform(2, 7) for series in SERIES}
        self.stock = dict.fromkeys(SERIES, 10**6)
        self.sales, self.lines, self._numbers = [], [], count(4000)
        while self.today < 0:
            # The ERP starts with lines just like those that the first nights will propose.
            for _ in range(2):
                self.telephone(random.choice(SERIES), PACK)
            self.trade()
        self.stock = {series: random.randint(10, 60) for series in SERIES}

    def send(self, line, days_to_list):
        """The supplier delivers on time or late, at once or in two parts."""
        first = self.today + LEAD_DAYS[SUPPLIER[line.series[0]]] + self.random.choice([0, 0, 1, 3])
        rest = self.random.choice([0, 0, 0, line.units // 3, 2 * line.units // 3])
        line.deliveries = {first: line.units - rest, first + self.random.randint(1, 3): rest}
        line.sent, line.listed = self.today, min(self.today + days_to_list, first - 1)
        line.number = f"PO-{next(self._numbers)}"

    def telephone(self, series, units):
        self.lines.append(Line(series, units))
        self.send(self.lines[-1], 0)

    def take_back(self):
        """A customer returns one unit, and the till dates that to the day of its sale."""
        recent = [sale for sale in self.sales if self.today - 20 <= sale.day < self.today]
        sale = self.random.choice([sale for sale in recent if sale.units > 0])
        if not any(s.units < 0 and (s.series, s.day) == (sale.series, sale.day) for s in recent):
            self.sales.append(Sale(sale.series, sale.day, sale.hour, -1, self.today))
            self.stock[sale.series] += 1

    def trade(self):
        """Let the day pass."""
        for line in self.lines:
            if line.outstanding and (units := line.deliveries.get(self.today)):
                line.received, line.received_on = line.received + units, self.today
                self.stock[line.series] += units
        for series, hour in product(SERIES, (10, 18)):
            wanted = sum(self.random.random() < self.rate[series] / 40 for _ in range(20))
            if units := min(wanted, self.stock[series]):
                self.stock[series] -= units
                self.sales.append(Sale(series, self.today, hour, units, self.today))
        self.today += 1

    def booked_within(self, days):
        """Return the series and dates that have a sale or a return booked in the last days."""
        return {(s.series, on(s.day)) for s in self.sales if self.today - s.booked <= days}

    def sold(self):
        """Return the units by series and date."""
        units = Counter()
        for sale in self.sales:
            units[sale.series, on(sale.day)] += sale.units
        return units
