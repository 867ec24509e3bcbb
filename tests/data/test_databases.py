"""Tables from real PostgreSQL, MariaDB and SQLite databases."""

from datetime import date, timedelta

import pandas as pd
import pytest
import sqlalchemy as sa

from nightfill.data.reading.database import Query
from nightfill.jobs import ingest
from nightfill.runtime.runs import RunKind, start_run
from nightfill.settings.sources import Source
from tests.data.mariadb import mariadb_server
from tests.data.shelf import DAY, ONE_SALE, rows_of
from tests.support.homes import nightfill, read_orders, run_night, write_home
from tests.support.postgres import postgres_url
from tests.support.system import free_port

PASSWORD = "c0rrect h@rse/%41"


@pytest.fixture(scope="module")
def mariadb_url(tmp_path_factory):
    with mariadb_server(tmp_path_factory.mktemp("mariadb")) as port:
        yield f"mysql://root@127.0.0.1:{port}/shop"


@pytest.fixture(params=["postgresql", "mariadb", "sqlite"])
def url(request, tmp_path):
    if request.param == "mariadb":
        return request.getfixturevalue("mariadb_url")
    return postgres_url() if request.param == "postgresql" else f"sqlite:///{tmp_path}/shop.db"


def engine(url):
    with_driver = url.replace("mysql:", "mysql+pymysql:").replace(
        "postgresql:", "postgresql+psycopg:"
    )
    return sa.create_engine(with_driver, poolclass=sa.NullPool)


def load(url, name, rows):
    rows.to_sql(name, engine(url), index=False, if_exists="replace")


def source(table, url, query, more=""):
    return f"[[sources.{table}]]\nurl = '{url}'\nquery = '''{query}\n'''\n{more}\n"


def order_lines(*rows):
    lines = pd.DataFrame(rows, columns=["sku", "sold_at", "qty"])
    return lines.assign(sold_at=pd.to_datetime(lines.sold_at, format="ISO8601"))


def lines_source(url, more=""):
    query = (
        "select * from order_lines where sold_at between :first and :last and sku not like '%:x'"
    )
    return source("sales", url, query, "columns = { date = 'sold_at', quantity = 'qty' }\n" + more)


def test_slices_neither_lose_nor_double_a_timestamp_at_their_edges(shelf, url):
    hours = pd.date_range("2024-03-20", "2024-03-30 23:00", freq="h")
    load(url, "order_lines", order_lines(*(("0017", hour, 1) for hour in hours)))
    zone = "[shop]\ntimezone = 'Pacific/Auckland'\n"
    shelf.configure(zone + lines_source(url, "timezone = 'UTC'\nhistory_days = 15\nslice_days = 2"))
    local_days = hours.tz_localize("UTC").tz_convert("Pacific/Auckland").strftime("%Y-%m-%d")
    assert shelf.read("sales", "sku", "date") == [("0017", day) for day in local_days]


def test_a_first_night_reads_its_slices_on_spark(tmp_path, url):
    load(url, "order_lines", order_lines(("A", "2023-03-01", 1), ("A", "2024-03-30", 2)))
    run = start_run(write_home(tmp_path / "shop", lines_source(url)), DAY)
    ingest.run(run)
    assert sorted(run.view.read("sales").quantity) == [1, 2]


def test_a_later_night_reads_the_look_back_only_and_takes_its_corrections(shelf, url):
    load(
        url,
        "order_lines",
        order_lines(("A", "2024-03-01", 1), ("A", "2024-03-28", 2), ("B", "2024-03-29", 3)),
    )
    shelf.configure(lines_source(url))
    shelf.ingest()
    load(
        url,
        "order_lines",
        order_lines(("A", "2024-03-01", 9), ("A", "2024-03-28", 5), ("A", "2024-04-01", 6)),
    )
    ingested = shelf.ingest(DAY + timedelta(1))
    assert ingested.pulls["sales"].rows_read == 2
    assert rows_of(ingested.view.read("sales", columns=["quantity"])) == [(1,), (5,), (6,)]


def test_nights_that_were_missed_and_an_earlier_past_are_both_fetched(shelf):
    url = f"sqlite:///{shelf.home.path}/shop.db"
    shelf.configure(lines_source("sqlite:///shop.db", "history_days = 40"))
    load(
        url,
        "order_lines",
        order_lines(*(("A", f"2024-0{month}-10", month) for month in range(1, 7))),
    )
    assert shelf.read("sales", "quantity") == [(3,)]
    assert shelf.read("sales", "quantity", day=date(2024, 6, 1)) == [(3,), (4,), (5,)]
    shelf.configure(lines_source("sqlite:///shop.db", "history_days = 400"))
    assert len(shelf.read("sales", day=date(2024, 6, 1))) == 5


def test_a_table_that_is_being_reloaded_erases_nothing(shelf, tmp_path):
    url = f"sqlite:///{tmp_path}/shop.db"
    load(url, "order_lines", order_lines(("A", "2024-03-30", 1)))
    shelf.configure(lines_source(url))
    shelf.ingest()
    load(url, "order_lines", order_lines())
    assert shelf.read("sales", "quantity") == [(1,)]


def test_postgresql_casts_are_not_taken_for_parameters(shelf):
    query = "select 'A' as sku, d::date as date, 1.5::numeric as quantity from "
    query += "generate_series(:first::date, :last::date, '1 day') d"
    shelf.configure(source("sales", postgres_url(), query, "history_days = 2"))
    assert shelf.read("sales", "date") == [("2024-03-30",), ("2024-03-31",), ("2024-04-01",)]


def test_a_result_is_streamed_in_large_batches(url, tmp_path, monkeypatch):
    monkeypatch.setattr("nightfill.data.reading.database._ROWS_IN_BATCH", 40)
    load(url, "order_lines", order_lines(*[("A", "2024-03-30", 1)] * 100))
    query = Query.of(Source(url=url, query="select * from order_lines"), "sales", tmp_path)
    with query.open(DAY, DAY) as sheet:
        assert [len(batch.row_numbers) for batch in sheet.batches([0])] == [40, 40, 20]


def test_a_query_cannot_write(shelf, url):
    load(url, "order_lines", order_lines(("A", "2024-03-30", 1)))
    shelf.configure(source("sales", url, "delete from order_lines returning *"))
    assert "The sales query on" in shelf.refusal()
    assert len(pd.read_sql("select * from order_lines", engine(url))) == 1


def test_a_dead_optional_source_is_reported_and_a_dead_required_one_stops(shelf):
    dead = f"postgresql://reader@127.0.0.1:{free_port()}/shop"
    shelf.put("sales.csv", ONE_SALE)
    shelf.put("traffic.csv", "sku,date,views\nA,2024-03-01,5")
    shelf.ingest()
    shelf.configure(source("traffic", dead, "select 1"))
    run = start_run(shelf.home, DAY)
    assert f"The traffic query on {dead} failed" in ingest.run(run)["warnings"][0]
    assert run.view.rows("traffic") == 1
    assert pd.read_parquet(run.folder / "exceptions").kind.tolist() == ["source_down"]
    shelf.configure(source("stock", dead, "select 1"))
    assert f"The stock query on {dead} failed" in shelf.refusal()


def test_a_password_is_used_and_never_shown(shelf, mariadb_url, monkeypatch):
    with engine(mariadb_url).begin() as connection:
        connection.execute(
            sa.text("grant select on shop.* to reader identified by :p"), {"p": PASSWORD}
        )
    load(mariadb_url, "order_lines", order_lines(("A", "2024-03-30", 1)))
    url, setting = mariadb_url.replace("root", "reader"), "password_env = 'SHOP_PASSWORD'"
    shelf.configure(lines_source(url, setting))
    assert "password_env names is not set" in shelf.refusal()
    monkeypatch.setenv("SHOP_PASSWORD", PASSWORD)
    run = start_run(shelf.home, DAY, RunKind.TRAINING)
    said = [str(ingest.run(run))]
    assert run.view.rows("sales") == 1
    shelf.configure(source("sales", url, f"select `{PASSWORD}`", setting))
    said.append(shelf.refusal())
    monkeypatch.setenv("SHOP_PASSWORD", PASSWORD + "x")
    result = nightfill("check", "--home", shelf.home.path)
    assert result.returncode == 2
    assert "Access denied" in result.stderr
    assert not any(PASSWORD in text for text in [*said, result.stdout, result.stderr])
    files = [path for path in shelf.home.state.rglob("*") if path.is_file()]
    assert not any(b"c0rrect" in path.read_bytes() for path in files)


def test_three_databases_at_once_give_the_orders_that_files_give(tmp_path, mariadb_url):
    days = pd.date_range(end=DAY - timedelta(1), periods=120).date
    skus = ["0017", "17", "Café"]
    sales = pd.DataFrame(
        [(sku, day, 1 + (n + day.day) % 5) for n, sku in enumerate(skus) for day in days],
        columns=["sku", "date", "quantity"],
    )
    stock = pd.DataFrame({"sku": skus, "on_hand": [0, 3.5, 8]})
    offers = pd.DataFrame({"sku": skus, "supplier": "Acme", "unit_cost": 1.1, "lead_time_days": 5})
    postgresql, sqlite = postgres_url(), f"sqlite:///{tmp_path}/offers.db"
    load(postgresql, "sales", sales[sales.sku != "17"])
    load(mariadb_url, "sales", sales[sales.sku == "17"])
    load(mariadb_url, "stock", stock)
    load(sqlite, "offers", offers)
    query = "select * from sales where date between :first and :last"
    settings = (
        source("sales", postgresql, query)
        + source("sales", mariadb_url, query)
        + source("stock", mariadb_url, "select * from stock")
        + source("offers", sqlite, "select * from offers;")
    )
    files = run_night(write_home(tmp_path / "files", sales=sales, stock=stock, offers=offers), DAY)
    databases = run_night(write_home(tmp_path / "databases", settings), DAY)
    for table in ("sales", "stock", "offers"):
        assert rows_of(databases.view.read(table)) == rows_of(files.view.read(table))
    assert len(read_orders(files)) == 3
    pd.testing.assert_frame_equal(read_orders(databases), read_orders(files))


def test_a_jsonb_value_is_read_as_the_one_value_that_it_holds(shelf):
    shelf.put("sales.csv", ONE_SALE)
    name, price = """'{"en_US": "Tea"}'::jsonb as name""", """'{"1": 2.5}'::jsonb as price"""
    shelf.configure(source("products", postgres_url(), f"select 'A' as sku, {name}, {price}"))
    assert shelf.read("products", "name", "price") == [("Tea", 2.5)]
    shelf.configure(source("products", postgres_url(), "select '[1, 2]'::jsonb as sku"))
    assert 'column sku: "[1, 2]" holds several values' in shelf.refusal()


def test_a_query_that_never_answers_is_a_source_that_is_down(shelf, url):
    endless = {
        "postgresql": "select pg_sleep(60) as sku",
        "mysql": "select sleep(60) as sku",
        "sqlite": "with recursive n(i) as (values (1) union all select i + 1 from n) "
        "select max(i) as sku from n",
    }
    load(url, "order_lines", order_lines(("A", "2024-03-01", 1)))
    shelf.put("sales.csv", ONE_SALE)
    shelf.configure(source("products", url, endless[url.split(":")[0]], "timeout_seconds = 1"))
    assert "it gave no rows for 1 seconds" in shelf.refusal()
