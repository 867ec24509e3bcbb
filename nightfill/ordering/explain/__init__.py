"""Reasons and exceptions, in a buyer's words."""
