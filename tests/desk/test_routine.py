"""What the button for routine orders leaves alone, and the evidence beside a quantity."""

import pandas as pd
import pytest

from nightfill.runtime.runs import newest_live_run
from tests.desk.shop import Desk


def edit(desk, sku, quantity):
    line = desk.lines()[sku]
    saved = desk.post("/line/edit", line_id=line.id, quantity=quantity, why="I know.", insist=True)
    assert saved.status_code == 200


def approved_as_routine(desk):
    desk.post("/approve-routine")
    return set(desk.lines("approved"))


@pytest.mark.parametrize(("times", "routine"), [(0.5, True), (1.5, True), (10, False)])
def test_a_mistyped_quantity_is_not_routine_and_a_small_edit_is(desk, times, routine):
    edit(desk, "tea", desk.lines()["tea"].quantity * times)
    assert ("raised far by an edit" in desk.text("/")) != routine
    assert ("tea" in approved_as_routine(desk)) == routine


def test_a_mended_mistake_is_routine_again(desk):
    proposed = desk.lines()["tea"].quantity
    for quantity in (proposed * 1_000, proposed):
        edit(desk, "tea", quantity)
    assert "tea" in approved_as_routine(desk)


@pytest.mark.parametrize(("quantity", "routine"), [(20, True), (20_000, False)])
def test_an_added_line_is_held_against_its_sales(desk, quantity, routine):
    desk.post("/line/add?sku=0017", supplier="Acme", quantity=quantity, why="A customer.")
    assert ("0017" in approved_as_routine(desk)) == routine


def test_an_edit_that_overspends_a_budget_leaves_only_other_orders_routine(home):
    path = newest_live_run(home).outputs / "budgets.parquet"
    budgets = pd.read_parquet(path)
    budgets.assign(amount=budgets.ordered).to_parquet(path)
    desk = Desk(home)
    assert "over budget" not in desk.text("/")

    edit(desk, "tea", desk.lines()["tea"].quantity + 12)
    assert "over budget" in desk.text(f"/orders/{desk.lines()['tea'].order_id}")
    approved = approved_as_routine(desk)
    assert (len(approved), "tea" in approved) == (1, False)


def test_the_sales_stand_beside_the_quantity_and_the_cover_follows_an_edit(desk, home):
    sales = pd.read_parquet(home.inputs / "sales.parquet").query("sku == 'tea'").quantity
    month, quarter, line = sales[-28:].sum(), sales[-91:].sum(), desk.lines()["tea"]
    assert f"28 days {month:,} Sold in the last 91 days {quarter:,}" in desk.text(
        "/line", sku="tea"
    )

    edit(desk, "tea", 600)
    position = pd.read_parquet(newest_live_run(home).outputs / "decisions.parquet").set_index("sku")
    weeks = (position.position["tea"] + 600) / (month / 4)
    shown = f"{month:,} {quarter:,} \N{EN DASH} {weeks:.1f}"
    assert shown in desk.text(f"/orders/{line.order_id}")


def test_the_sum_on_an_orders_page_includes_what_is_lost_before_it_arrives(desk, home):
    decisions = pd.read_parquet(newest_live_run(home).outputs / "decisions.parquet")
    line = decisions.query("quantity > 0").nlargest(1, "lost_before_arrival").iloc[0]
    terms = line[["forecast", "safety_stock", "position", "lost_before_arrival"]]
    assert line.lost_before_arrival > 1
    assert terms @ [1, 1, -1, -1] == pytest.approx(line.ideal_quantity, abs=0.01)
    page = desk.text(f"/orders/{desk.lines()[line.sku].order_id}")
    assert "{:,.1f} + {:,.1f} - {:,.1f} - {:,.1f}".format(*terms) in page.replace(
        "\N{MINUS SIGN}", "-"
    )
