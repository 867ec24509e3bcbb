"""Pull what changed from every source, and commit it to the lake as one version."""

from nightfill.data.ingest.commit import Ingested, ingest
from nightfill.data.ingest.reading import Occasion

__all__ = ["Ingested", "Occasion", "ingest"]
