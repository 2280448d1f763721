"""The check that an optional extra is installed."""

from importlib.util import find_spec

from gallae.runtime.errors import GallaeError
from gallae.runtime.messages import Message


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Raise an error with the install command unless every one of ``modules`` is there."""
    for module in modules:
        if find_spec(module) is None:
            raise GallaeError(
                Message(
                    "{purpose} needs {module}, which comes with the '{extra}' extra. "
                    'In gallae\'s source folder, run: pip install ".[{extra}]"',
                    purpose=purpose,
                    module=module,
                    extra=extra,
                )
            )
