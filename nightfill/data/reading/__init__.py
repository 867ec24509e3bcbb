"""From files and queries, as users have them, to validated rows."""
