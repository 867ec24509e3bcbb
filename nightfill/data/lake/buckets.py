"""Hash partitioning of skus into buckets, and of buckets into shards."""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from nightfill.core.arrays import Ints

BUCKETS = 4096  # The most shards that a shop can have. Stored parts depend on it.


@dataclass(frozen=True)
class Shard:
    """All locations of some skus: the `index`th of `count` equal ranges of buckets."""

    index: int
    count: int

    @staticmethod
    def split(count: int) -> "list[Shard]":
        """Return all the shards of a shop that is cut into so many."""
        return [Shard(index, count) for index in range(count)]

    @property
    def buckets(self) -> range:
        """The buckets of its skus."""
        return range(self.index * BUCKETS // self.count, (self.index + 1) * BUCKETS // self.count)


def buckets_of(skus: Iterable[str], roots: Mapping[str, str]) -> Ints:
    """Return each sku's bucket: the CRC-32 of the root of its `replaces` chain, modulo 4096."""
    hashes = (zlib.crc32(roots.get(sku, sku).encode()) % BUCKETS for sku in skus)
    return np.fromiter(hashes, np.int16)
