"""The importer demo: its night, its pages and its backtest."""

import io
import shutil

import openpyxl
import pandas as pd
import pytest

from nightfill.home import Home
from tests.desk.shop import Desk
from tests.support.documents import pdf_text
from tests.support.homes import nightfill

NINGBO = "Ningbo Homeware"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "importer"
    done = nightfill("demo", folder, "--kind", "importer", "--date", "2026-06-01")
    assert done.returncode == 0, done.stderr
    assert "Loads: " in done.stdout
    return Home(folder)


def output(home, name):
    return pd.read_csv(home.path / "outputs" / "2026-06-01" / f"{name}.csv", dtype={"sku": str})


def test_its_orders_fill_their_loads(home):
    loads = output(home, "loads").set_index("supplier")
    assert len(loads) >= 2
    assert loads.fill.between(0.9, 1).all()
    assert loads.volume_m3[NINGBO] <= 67 * loads.loads[NINGBO]


def test_its_customers_orders_are_bought_or_named(home):
    ordered = output(home, "orders").groupby("sku").quantity.sum()
    assert ordered["30099"] == 180
    assert ordered["30022"] >= 2400
    assert output(home, "exceptions").message.str.contains("SO-7015").any()


def test_the_page_and_the_suppliers_documents_follow_an_edit_into_another_load(home):
    desk, load = Desk(home), output(home, "loads").set_index("supplier").loc[NINGBO]
    with desk.site.book:
        line = next(each for each in desk.all_lines() if each.sku == "30022")
        page = f"/orders/{line.order_id}"
        assert f"{load.volume_m3:.1f} m³, {load.weight_kg:,.0f} kg" in desk.text(page)
        edit = {"line_id": line.id, "shown": line.quantity, "quantity": line.quantity + 1200}
        desk.post(f"{page}/quantities", why="A second customer.", **edit)

        litres = 12  # Of one lantern.
        words = f"{load.loads + 1:.0f} loads, "
        shown = desk.text(page)
        assert words in shown
        volume = float(shown.partition(" m³")[0].split()[-1])
        assert volume == pytest.approx(load.volume_m3 + 1.2 * litres, abs=0.2)
        assert f"{volume} m³" in pdf_text(desk.client.get(f"{page}/pdf").content)
        sheet = openpyxl.load_workbook(io.BytesIO(desk.client.get(f"{page}/xlsx").content)).active
        assert words in {row[0]: row[1] for row in sheet.values}["Load"]


def test_check_names_a_product_without_a_size(home, tmp_path):
    broken = Home(tmp_path)
    broken.settings_file.write_text(home.settings_file.read_text())
    shutil.copytree(home.inputs, broken.inputs)
    products = pd.read_csv(broken.inputs / "products.csv", dtype=str)
    products.loc[0, "height_cm"] = None
    products.to_csv(broken.inputs / "products.csv", index=False)
    done = nightfill("check", "--home", broken.path, "--date", "2026-06-01")
    assert done.returncode == 2
    assert "blank or 0 for sku 30001" in " ".join(done.stderr.split())
