"""The nightly risk of running out: how likely, when, at what cost, and what to do about it."""
