"""Offers, lead times, calendars and the choice of supplier."""
