"""The gates that hold lines whose data can be read but is not believable."""
