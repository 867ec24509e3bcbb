"""Offers, lead-time learning, order calendars and supplier selection."""
