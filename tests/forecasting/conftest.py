import pytest

from nightfill.simulation.shop import Size, generate_shop
from tests.forecasting.shop import TODAY
from tests.support.homes import run_night, write_home


@pytest.fixture(scope="session")
def grocer():
    """A generated shop with every table, over a year old and large enough to train every model."""
    return generate_shop(TODAY, size=Size(series=180, locations=3, days=400, categories=3))


@pytest.fixture(scope="session")
def settings():
    """Small models, and a pool of their own for the larger categories."""
    return """
[shop]
country = "DE"
[forecast]
series_per_model = 50
[forecast.boosting]
trees = 25
"""


@pytest.fixture(scope="session")
def trained(grocer, settings, tmp_path_factory):
    return run_night(
        write_home(tmp_path_factory.mktemp("grocer"), settings, **grocer.tables), TODAY
    )
