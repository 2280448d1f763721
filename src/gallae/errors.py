"""The errors and warnings that a user can cause. Each message gives value, cause and remedy."""

import inspect
import warnings


class GallaeError(Exception):
    """A mistake in the input, the settings or the environment, which the user can mend."""


class GallaeValueError(GallaeError, ValueError):
    """A value that gallae cannot use."""


class GallaeTypeError(GallaeError, TypeError):
    """An argument of the wrong type."""


class GallaeWarning(UserWarning):
    """Something that the user should know about a result."""


def warn(message: str) -> None:
    """Warn at the caller's own line, however deep in gallae the cause was found."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("gallae."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, GallaeWarning, stacklevel=level)
