"""The two failures that reach a user as one sentence, without a traceback."""


class BadInputError(Exception):
    """A file, flag or setting cannot be used. The message names the file, place and cause."""

    exit_code = 2


class RunFailedError(Exception):
    """The input was fine, but the run, a check or the gate failed."""

    exit_code = 1
