"""What an issue holds, and how a person confirms it."""

from types import SimpleNamespace

import pandas as pd
import pytest

from nightfill.cli.confirm import confirm
from nightfill.core.errors import InputError
from nightfill.data.lake.quality_issue import QualityIssue
from nightfill.runtime.held_lines import held_by, record_issues
from nightfill.runtime.runs import start_run
from tests.data.shelf import DAY, ONE_SALE

ISSUE = QualityIssue(
    kind="lost_stock", table="stock", day=DAY, finding="Odd.", location="S", skus=("A",)
)


@pytest.mark.parametrize(
    ("table", "expected"), [("stock", ["A DC", "A S", "A2 DC", "A2 S"]), ("sales", ["A S"])]
)
def test_a_position_in_doubt_holds_its_sources_and_successors_too(table, expected):
    terms = SimpleNamespace(
        locations=pd.DataFrame({"location": ["DC", "S", "T"], "supplied_by": ["", "DC", "DC"]}),
        products=pd.DataFrame({"sku": ["A", "A2", "B"], "replaces": ["", "A", ""]}),
    )
    series = terms.products.merge(terms.locations, how="cross")
    (held,) = held_by([ISSUE.model_copy(update={"table": table})], terms, series)
    assert list((series.sku + " " + series.location)[held]) == expected


def test_a_confirmation_lasts_and_covers_only_its_own_issue(shelf):
    shelf.put("sales.csv", ONE_SALE)
    record_issues(start_run(shelf.home, DAY), "ingest", [ISSUE])
    with pytest.raises(InputError, match="has the code 1234"):
        confirm(["1234"], shelf.home)
    confirm([ISSUE.code], shelf.home)
    confirmed = shelf.ingest().view.manifest.confirmed
    assert ISSUE.is_among(confirmed)
    for change in ({"location": "T"}, {"skus": ("A", "B")}, {"day": DAY.replace(day=2)}):
        assert not ISSUE.model_copy(update=change).is_among(confirmed)
