"""Pull what changed from every source, and commit it to the lake as one version."""

from nightfill.data.ingest.commit import Ingested, ingest

__all__ = ["Ingested", "ingest"]
