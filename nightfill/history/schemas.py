"""The columns of `Panel.series` and `Outlook.series`. A day is a column of the history's arrays."""

from nightfill.core.columns import DATE, DAYS, FLAG, INTEGER, PER_UNIT, SHARE, TEXT, ColumnCatalogue

COLUMNS = ColumnCatalogue()
_SERIES = COLUMNS.declare(("sku location category department", TEXT, "The series and its groups."))
PANEL_SERIES = _SERIES + COLUMNS.declare(
    ("brand", TEXT, "From the catalogue."),
    ("length_cm width_cm height_cm", ("float64", "cm"), "Of one selling unit."),
    ("weight_kg", ("float64", "kg"), "Of one selling unit."),
    ("shelf_life_days", DAYS, "How long a delivered unit can be sold."),
    ("list_price", PER_UNIT, "The catalogue's selling price."),
    ("launched_on", DATE, "As the catalogue states it."),
    ("launch_day opening_day", DAYS, "The product's launch, and the location's opening."),
    ("sku_code place", INTEGER, "The sku's number in the shard; the location's row in `Shop`."),
    ("key", ("uint64", ""), "A hash of sku and location, for sampling."),
    ("sold_earlier", FLAG, "The sku sold before the history, so it is no launch."),
    ("superseded", FLAG, "A successor has begun to sell, and carries its demand."),
)
OUTLOOK_SERIES = _SERIES + COLUMNS.declare(
    ("price planned_price markdown_price", PER_UNIT, "Regular; next four weeks; after a markdown."),
    ("has_sold launching", FLAG, "It has sales; its product or its location is new."),
    ("sales_age_days", DAYS, "For how long the location's sales have been missing."),
    ("stale", FLAG, "That is too long to order from."),
)
WITH_WAREHOUSES = COLUMNS.declare(("correlation", SHARE, "Of the sku's errors between locations."))
"""What `Outlook.series` also has in a shop with a warehouse."""
