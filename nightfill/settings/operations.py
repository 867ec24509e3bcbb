"""The settings of the machinery: Spark, Airflow and what is kept."""

from datetime import time

from pydantic import Field

from nightfill.settings.section import Section


class Spark(Section):
    """Where the heavy steps run."""

    master: str = "local[*]"
    """`local[*]` uses every core of this machine; `spark://host:7077` is a standalone cluster."""

    shards: int | None = Field(default=None, ge=1, le=1024)
    """The number of parts that the products are split into. Default: one per 4,000 series."""

    conf: dict[str, str] = Field(default_factory=dict)
    """More Spark properties, such as `{ "spark.driver.host" = "10.0.0.5" }`."""


class Airflow(Section):
    """When the night runs, on the shop's clock."""

    start_at: time = time(2, 0)
    """The time at which the nightly DAG starts."""


class Retention(Section):
    """What is kept."""

    nights: int = Field(default=90, ge=1)
    """For how many days after it ran a night can be replayed."""
