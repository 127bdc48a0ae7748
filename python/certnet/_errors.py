"""Exceptions and warnings. Their messages are those of the `certnet` command."""


class Error(Exception):
    """The base of certnet's exceptions."""


class InputError(Error, ValueError):
    """A problem, model file, table or argument cannot be used."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class MissingFileError(InputError, FileError, FileNotFoundError):
    """A file or folder does not exist."""


class ToleranceWarning(UserWarning):
    """A build stopped short of its tolerance. The model is the best one found, and states its true error."""
