"""The checks that an optional extra is installed, and that a library works as gallae expects."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from gallae.runtime.errors import GallaeError, first_line
from gallae.runtime.messages import Message


def are_installed(*modules: str) -> bool:
    return all(find_spec(module) is not None for module in modules)


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Import ``modules``, or raise an error that says how to get them."""
    for module in modules:
        if not are_installed(module):
            raise GallaeError(
                Message(
                    "{purpose} needs {module}, which comes with the '{extra}' extra. "
                    "With a Python of your own, run this in gallae's source folder: "
                    'pip install ".[{extra}]"',
                    purpose=purpose,
                    module=module,
                    extra=extra,
                )
            )
    for module in modules:
        import_library(module)


def import_library(module: str) -> ModuleType:
    try:
        return import_module(module)
    except Exception as error:  # a broken install fails in any way, often on a missing DLL
        raise LibraryError.of(module, error) from error


@contextmanager
def noticing_changed_libraries() -> Iterator[None]:
    """Report a name that a library lacks as that library's fault: no user's file causes it."""
    try:
        yield
    except (AttributeError, ImportError) as error:
        owner = error.name if isinstance(error, ImportError) else _module_of(error.obj)
        if (library := (owner or "builtins").partition(".")[0]) in ("builtins", "gallae"):
            raise
        raise LibraryError.of(library, error) from error


def _module_of(value: object) -> str:
    if isinstance(value, ModuleType):
        return value.__name__
    return (value if isinstance(value, type) else type(value)).__module__


class LibraryError(GallaeError):
    """An installed library is broken, or its version is one that gallae can't use."""

    @classmethod
    def of(cls, library: str, error: Exception) -> "LibraryError":
        return cls(
            Message(
                "The installed library {library} doesn't work with this gallae: {cause}. Your "
                "files are not at fault. Upgrade gallae, or install another version of the "
                "library.",
                library=library,
                cause=first_line(error),
            )
        )
