"""Errors that cross package borders."""


class Refusal(Exception):
    """Why a file is not read, worded to follow its name."""
