"""The error that bad input raises."""


class InputError(ValueError):
    """The data, a file or a setting cannot be used. The message names the cause and the way out."""
