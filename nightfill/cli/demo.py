"""`nightfill demo`: a generated shop, and its night."""

import hashlib
import shutil
from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nightfill.cli.night import run_and_report
from nightfill.cli.options import DateOption, console
from nightfill.core.errors import InputError
from nightfill.home import Home

if TYPE_CHECKING:
    from nightfill.simulation.shop import GeneratedShop

LONGEST_CSV_ROWS = 20_000  # Nobody reads a longer table by eye, and parquet is quicker.
SETTINGS = """\
# A generated shop. `nightfill init` writes a file that lists every setting.

[shop]
country = "{country}"

[costs]
holding_rate = 0.25       # of unit cost, a year
lost_margin_share = 1.0   # of the margin, for each unit not sold

[currencies]
shop = "GBP"

[desk]
company = "Harbour Street Grocers"
address = "1 Harbour Street, Bristol"
"""
BUDGET = """
[[budgets]]
amount = 150_000
period = "month"
"""
IMPORTER_SETTINGS = """\
# A generated shop. `nightfill init` writes a file that lists every setting.

[shop]
country = "{country}"

[costs]
holding_rate = 0.25       # of landed cost, a year
backorder_share = 0.5     # of customers wait for stock, unless products says otherwise

[currencies]
shop = "GBP"
rates = {{ USD = 0.8, EUR = 0.85 }}

[desk]
company = "Severn Home & Garden"
address = "4 Dock Road, Avonmouth"

[[budgets]]
amount = 40_000
period = "week"
counts = "deposits"
"""


class Kind(StrEnum):
    """The shops that can be generated."""

    GROCER = "grocer"
    IMPORTER = "importer"


def demo(
    folder: Annotated[Path, typer.Argument(help="A new folder, or an earlier demo.")] = Path(
        "demo"
    ),
    day: DateOption = None,
    kind: Annotated[
        Kind, typer.Option(help="An importer has containers, customers' orders and lots.")
    ] = Kind.GROCER,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives another history.")] = 0,
) -> None:
    """Generate a shop with two years of history, and run its night."""
    import shlex

    from nightfill.runtime import spark
    from nightfill.runtime.runs import start_run
    from nightfill.settings import Settings

    home, defaults = Home(folder.expanduser().resolve()), Settings()
    _clear_earlier_demo(home)
    spark.warm_up(defaults.spark)
    day = day or defaults.shop.today()
    with console.status("Generating a shop."):
        shop, settings, description = _generate(kind, day, seed)
        write_home(home, shop, settings)
        _marker(home).parent.mkdir()
        _marker(home).write_text(_fingerprint(home))
    console.print(f"Generated {description.format(len(shop.tables['products']))}.")
    console.print(f"Its {len(shop.tables)} tables are in {home.inputs}\n")

    run_and_report(start_run(home, day))
    console.print(f"\nThe orders are in {home.outputs(day) / 'orders.xlsx'} and orders.csv.")
    console.print(
        "Next, ask why, look ahead, see what other rules would have cost, or review and send:"
    )
    for command in (f"explain {shop.tables['products'].sku[0]}", "plan", "backtest", "desk"):
        console.print(f"  nightfill {command} --home {shlex.quote(str(home.path))}", style="bold")


def _generate(kind: Kind, day: date, seed: int) -> tuple["GeneratedShop", str, str]:
    """Return a shop, its settings, and its description with a gap for the number of products."""
    from nightfill.simulation.importer import generate_importer
    from nightfill.simulation.shop import Size, generate_shop

    if kind == Kind.IMPORTER:
        words = "an importer with {} products, a trade warehouse and two showrooms"
        return generate_importer(day, seed=seed), IMPORTER_SETTINGS, words
    words = "a grocer with {} products, a warehouse, two stores and a web shop"
    return generate_shop(day, seed=seed, size=Size(warehouse=True)), SETTINGS + BUDGET, words


def write_home(home: Home, shop: "GeneratedShop", settings: str = SETTINGS) -> None:
    """Write a generated shop's settings and inputs: CSV where a person might read it."""
    from nightfill.simulation.shop import COUNTRY

    home.inputs.mkdir(parents=True)
    home.settings_file.write_text(settings.format(country=COUNTRY))
    for name, table in shop.tables.items():
        if len(table) <= LONGEST_CSV_ROWS:
            table.to_csv(home.inputs / f"{name}.csv", index=False, float_format="%g")
        else:
            table.to_parquet(home.inputs / f"{name}.parquet", index=False)


def _clear_earlier_demo(home: Home) -> None:
    if not home.path.exists() or (home.path.is_dir() and not any(home.path.iterdir())):
        return
    if not _marker(home).is_file():
        raise InputError(f"{home.path} exists and is not a demo. Name a new or an empty folder.")
    if _marker(home).read_text() != _fingerprint(home):
        raise InputError(
            f"The inputs or settings of the demo in {home.path} have been edited, so it is kept. "
            "Run its night with `nightfill run`, or name a new folder."
        )
    for name in ("inputs", "outputs", "outbox", "state"):
        if (home.path / name).exists():
            shutil.rmtree(home.path / name)


def _marker(home: Home) -> Path:
    return home.state / "demo"


def _fingerprint(home: Home) -> str:
    """Digest what a user may have edited, since a demo can grow into somebody's real shop."""
    digest = hashlib.sha256()
    for path in filter(Path.is_file, [home.settings_file, *sorted(home.inputs.rglob("*"))]):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
