from xml.etree.ElementTree import fromstring

import numpy as np
import pytest

from nightfill.reports.charts import BLUE, chart
from nightfill.reports.charts.layers import Band, Bars, Dots, Line, Spans, VerticalLine
from nightfill.reports.charts.ranking import stacked_bars

DAYS = np.arange("2026-03-01", "2026-04-01", dtype="M8[D]")
MARKUP = '</text><script>"&'


def texts(picture):
    return [element.text for element in fromstring(picture).iter("text")]


def test_a_label_stays_text():
    lines = chart([Line(MARKUP, [1, 2], [1, 2], BLUE)], title=MARKUP)
    bars = stacked_bars([MARKUP], {MARKUP: ([1], BLUE)}, title=MARKUP)
    for picture in (lines, bars):
        assert MARKUP in texts(picture)
        assert "<script" not in picture


def test_ticks_are_round_numbers_and_mondays():
    picture = chart([Bars("", DAYS, np.linspace(0, 1830, len(DAYS)), BLUE)], title="")
    mondays = ["2 Mar", "9 Mar", "16 Mar", "23 Mar", "30 Mar"]
    assert texts(picture) == ["0", "500", "1,000", "1,500", *mondays]


def test_a_line_breaks_at_a_missing_value():
    picture = chart([Line("", range(5), [1, 2, np.nan, 2, 1], BLUE)], title="")
    assert fromstring(picture).find(f"path[@stroke='{BLUE}']").get("d").count("M") == 2


@pytest.mark.parametrize("values", [[], [0], [5, 5], [np.nan, np.nan], [-3, 1e12]])
def test_any_values_can_be_drawn(values):
    days = DAYS[: len(values)]
    layers = [kind("", days, values, BLUE) for kind in (Line, Bars, Dots)]
    layers += [
        Band("", days, values, values, BLUE),
        Spans("", days, BLUE),
        VerticalLine("", DAYS[0], BLUE),
    ]
    picture = chart(layers, title="")
    assert "nan" not in picture
    assert len(texts(picture)) >= 3
