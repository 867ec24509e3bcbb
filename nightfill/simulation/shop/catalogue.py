"""What the demo grocer sells, and who supplies it. Every company and brand is made up."""

from typing import NamedTuple

import numpy as np

EVERY_DAY = "Mon,Tue,Wed,Thu,Fri,Sat,Sun"
WEEKDAYS = "Mon,Tue,Wed,Thu,Fri"
NOT_SUNDAY = "Mon,Tue,Wed,Thu,Fri,Sat"

TOWNS = ("Bristol", "Leeds", "Bath", "York", "Exeter", "Durham", "Oxford", "Chester")
"""Southern and northern towns by turns."""
WAREHOUSE = "Warehouse"


class Supplier(NamedTuple):
    """A supplier's terms, and how well it keeps them."""

    supplier: str
    lead_time_days: int
    order_days: str
    delivery_days: str = EVERY_DAY
    min_order_value: float = 0
    order_cost: float = 0
    mean_delay_days: float = 0.03
    payment_days: int = 30


class Category(NamedTuple):
    """A category's range, and how its demand behaves."""

    category: str
    department: str
    source: Supplier
    brands: tuple[str, ...]
    prices: dict[str, float]
    daily_units: float
    pack_size: int
    margin: float
    elasticity: float
    """Demand goes with price to the power of minus this."""
    summer_lift: float = 0
    """The log of demand in July over the year's mean."""
    lift_per_degree: float = 0
    """The log of demand on a day one degree warmer than is usual for the season."""
    feast_lift: float = 0.1
    """The log of demand in the days before a holiday."""
    shelf_life_days: float = np.nan
    tax_rate: float = 0


WHOLESALER = Supplier("Citywide Cash & Carry", 1, NOT_SUNDAY, order_cost=8, payment_days=0)
"""A fast, dear second source of goods that keep."""

# fmt: off
CATEGORIES = (
    Category(
        "Dairy", "Fresh", Supplier("Meadowbrook Dairies", 1, EVERY_DAY),
        ("Meadowbrook", "Hill Farm"),
        {"Whole Milk 2 l": 1.75, "Salted Butter 250 g": 2.45, "Greek Yoghurt 500 g": 1.95,
         "Mature Cheddar 350 g": 3.75, "Double Cream 300 ml": 1.65, "Skimmed Milk 1 l": 1.15,
         "Mozzarella 125 g": 1.25, "Crème Fraîche 200 ml": 1.35},
        daily_units=9, pack_size=6, margin=0.28, elasticity=1.2, feast_lift=0.35,
        shelf_life_days=12,
    ),
    Category(
        "Soft drinks", "Drinks", Supplier("Bluewell Drinks", 3, "Mon,Thu", NOT_SUNDAY, 120),
        ("Bluewell", "Orchard Lane"),
        {"Sparkling Water 1.5 l": 0.85, "Cloudy Lemonade 750 ml": 2.25, "Ginger Beer 330 ml": 1.25,
         "Apple Juice 1 l": 1.95, "Tonic Water 500 ml": 1.45, "Cola 2 l": 1.85,
         "Elderflower Cordial 500 ml": 3.45, "Peach Iced Tea 500 ml": 1.35},
        daily_units=7, pack_size=12, margin=0.38, elasticity=2.2, summer_lift=0.3,
        lift_per_degree=0.04, feast_lift=0.45, tax_rate=0.2,
    ),
    Category(
        "Coffee and tea", "Drinks",
        Supplier("Harbourside Roasters", 7, "Wed", WEEKDAYS, 200, mean_delay_days=4),
        ("Harbourside", "Copper Kettle"),
        {"Espresso Beans 500 g": 9.95, "Breakfast Tea, 80 bags": 3.25, "Filter Coffee 227 g": 4.75,
         "Earl Grey, 50 bags": 2.95, "Drinking Chocolate 300 g": 3.95, "Green Tea, 40 bags": 2.45,
         "Decaf Coffee 227 g": 4.95, "Peppermint Tea, 20 bags": 1.85},
        daily_units=2, pack_size=6, margin=0.42, elasticity=2.4, summer_lift=-0.2,
        lift_per_degree=-0.015,
    ),
    Category(
        "Bakery", "Fresh", Supplier("Millstone Bakeries", 1, EVERY_DAY),
        ("Millstone", "Old Granary"),
        {"Sourdough Loaf 800 g": 3.45, "Butter Croissants, 4": 2.65, "Seeded Loaf 800 g": 1.95,
         "Crumpets, 6": 1.15, "Brioche Buns, 4": 1.85, "Bagels, 5": 1.75, "Fruit Scones, 4": 1.95,
         "Rye Bread 500 g": 2.35},
        daily_units=8, pack_size=4, margin=0.45, elasticity=1.4, feast_lift=0.3, shelf_life_days=4,
    ),
    Category(
        "Pantry", "Grocery", Supplier("Terra Rossa Imports", 21, "Fri", WEEKDAYS, 300, 25, 2),
        ("Terra Rossa", "Casa Oliva"),
        {"Olive Oil 750 ml": 8.95, "Spaghetti 500 g": 1.45, "Chopped Tomatoes 400 g": 0.95,
         "Risotto Rice 1 kg": 3.65, "Basil Pesto 190 g": 2.75, "Balsamic Vinegar 250 ml": 4.45,
         "Green Olives 300 g": 2.35, "Cannellini Beans 400 g": 0.85},
        daily_units=3, pack_size=12, margin=0.4, elasticity=1.8, summer_lift=-0.08,
    ),
    Category(
        "Ice cream", "Frozen",
        Supplier("Polar Star Frozen Foods", 4, "Tue", NOT_SUNDAY, 100, 0, 0.5),
        ("Polar Star", "Seafront"),
        {"Vanilla Ice Cream 900 ml": 3.95, "Salted Caramel Tub 460 ml": 4.45,
         "Mango Sorbet 500 ml": 3.25, "Chocolate Cones, 4": 2.95, "Fruit Lollies, 6": 2.25,
         "Pistachio Gelato 500 ml": 4.95, "Mint Choc Chip 900 ml": 3.95, "Choc Ices, 8": 1.95},
        daily_units=2.5, pack_size=8, margin=0.4, elasticity=2.6, summer_lift=0.65,
        lift_per_degree=0.08, feast_lift=0.25, tax_rate=0.2,
    ),
    Category(
        "Fruit and vegetables", "Fresh", Supplier("Greenacre Produce", 2, "Tue,Thu,Sat,Sun"),
        ("Greenacre", "Riverbank Organic"),
        {"Bananas, 5": 1.05, "Vine Tomatoes 450 g": 1.85, "Gala Apples, 6": 1.95,
         "Baby Spinach 240 g": 1.55, "Avocados, 2": 2.15, "New Potatoes 1 kg": 1.35,
         "Blueberries 200 g": 2.45, "Chestnut Mushrooms 250 g": 1.25},
        daily_units=8, pack_size=10, margin=0.36, elasticity=1.6, summer_lift=0.15,
        lift_per_degree=0.015, feast_lift=0.3, shelf_life_days=7,
    ),
    Category(
        "Household", "Home", Supplier("Brightway Home Supplies", 5, "Thu", WEEKDAYS, 150, 10, 0.7),
        ("Brightway", "Green Leaf"),
        {"Laundry Liquid 1.5 l": 6.45, "Kitchen Roll, 2": 2.75, "Washing-up Liquid 500 ml": 1.55,
         "Dishwasher Tablets, 30": 5.95, "Bin Bags, 20": 2.45, "Kitchen Foil 20 m": 2.95,
         "Surface Spray 750 ml": 2.15, "Beeswax Polish 200 ml": 4.95},
        daily_units=0.8, pack_size=6, margin=0.35, elasticity=2, feast_lift=0, tax_rate=0.2,
    ),
)
# fmt: on
