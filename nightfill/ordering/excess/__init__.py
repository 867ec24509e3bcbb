"""Excess: stock and open orders beyond the need, what they cost, and what to do about them."""
