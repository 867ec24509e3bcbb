"""The tables of the history, the outlook and the backtest are as they are declared."""

from datetime import date, timedelta

import pytest

from nightfill.evaluation.backtest.nights import night_of
from nightfill.evaluation.backtest.opening_state import SCENARIO
from nightfill.evaluation.backtest.options import BacktestOptions
from nightfill.evaluation.backtest.replay import run_backtest
from nightfill.history import schemas as history
from nightfill.runtime.artifacts import HISTORY, OUTLOOK
from nightfill.simulation import schemas as simulation
from nightfill.simulation.shop import Size, generate_shop
from tests.support.homes import write_home
from tests.support.schemas import check_table

DAY = date(2026, 6, 1)


@pytest.mark.parametrize("warehouse", [False, True])
def test_every_table_has_its_declared_columns_and_types(tmp_path, warehouse):
    size = Size(series=24, locations=2, days=40, categories=2, warehouse=warehouse)
    home = write_home(tmp_path, **generate_shop(DAY + timedelta(1), size=size).tables)
    stored = []

    def keep(backtest, day):
        night = night_of(backtest, day)
        stored.extend(
            [HISTORY.load(night, 0), OUTLOOK.load(night, 0), SCENARIO.load(backtest.run, 0)]
        )

    result = run_backtest(home, BacktestOptions(DAY, DAY, impact=False), keep)
    past, outlook, scenario = stored
    check_table(past.panel.series, history.PANEL_SERIES, history.COLUMNS)
    extra = history.WITH_WAREHOUSES if warehouse else []
    check_table(outlook.series, history.OUTLOOK_SERIES + extra, history.COLUMNS)
    check_table(scenario.series, simulation.SCENARIO_SERIES, simulation.COLUMNS)
    check_table(scenario.purchases, [*simulation.LINE, "days_late"], simulation.COLUMNS)
    check_table(scenario.transfers, simulation.TRANSFER, simulation.COLUMNS)
    check_table(result.sums, simulation.SUMS, simulation.SUM_COLUMNS)
    assert (scenario.purchases.empty, scenario.transfers.empty) == (False, not warehouse)
