"""The errors that a user can act on. The command prints them without a traceback."""


class NightfillError(Exception):
    """Something failed for a reason that the message explains."""

    exit_code = 1


class StaleDataError(NightfillError):
    """The night has stopped because no location's sales are fit to order from."""


class InputError(NightfillError):
    """An input or a setting is wrong. The message says where, and how to mend it."""

    exit_code = 2
