"""The steps of a night: each reads the lake, maps pure functions over shards, and writes."""
