"""The order-up-to level of one line, its constraints, and the guard."""
