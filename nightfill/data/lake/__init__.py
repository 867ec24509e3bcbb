"""The lake: immutable parquet parts, and one manifest that lists them for each version."""

from nightfill.data.lake.buckets import Shard
from nightfill.data.lake.versions import Lake
from nightfill.data.lake.view import View

__all__ = ["Lake", "Shard", "View"]
