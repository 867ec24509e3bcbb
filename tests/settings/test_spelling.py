import pytest

from nightfill.core.spelling import did_you_mean


@pytest.mark.parametrize("typed", ["acme ltd", "ACME LDT", "Acme Ltd."])
def test_a_name_in_capitals_is_suggested_as_it_is_spelt(typed):
    assert did_you_mean(typed, ["ACME LTD", "Mill"]) == "Did you mean ACME LTD?"
