"""The check that an optional extra is installed."""

from importlib.util import find_spec

from gallae.errors import GallaeError


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Raise an error with the install command unless every one of ``modules`` is there."""
    for module in modules:
        if find_spec(module) is None:
            raise GallaeError(
                f"{purpose} needs {module}, which comes with the '{extra}' extra. "
                f'In gallae\'s source folder, run: pip install ".[{extra}]"'
            )
