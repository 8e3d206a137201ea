"""The exceptions and warnings of the package.

An argument of the wrong type or dtype raises `TypeError`, and a file that cannot be opened raises `OSError`.
"""


class Error(Exception):
    """The base class of the package's own exceptions."""


class InvalidArgumentError(Error, ValueError):
    """An argument has the wrong shape, is out of range, or conflicts with another."""


class UnknownIdError(Error, LookupError):
    """An id or a name refers to something that has been removed, or was never in the world."""


class FormatError(Error, ValueError):
    """A file or a pickle is damaged, or uses a feature that is not supported."""


class LimitError(Error, ValueError):
    """An input exceeds a limit of size or memory."""


class NoPathError(Error):
    """No path connects the start to the goal, or one of them is inside an obstacle."""


class WindowError(Error, RuntimeError):
    """A window cannot be opened or used."""


class AssetWarning(UserWarning):
    """Part of a file was skipped or replaced, such as a missing texture."""
