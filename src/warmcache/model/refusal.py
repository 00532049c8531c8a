"""An error that is shown as one line, without a traceback."""


class Refusal(Exception):
    """The request cannot be carried out. The message is written for the user."""
