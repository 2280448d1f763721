"""Where the classes are that release 0.1.0 named in its pickles. Later pickles name none of them.

When one of them moves or is renamed, add it here. tests/release/ says which they are.
"""

import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

MOVED = {
    "estimators.vectorizer:_Space": "jobs.vectorizing:TermSpace",
    "model.model:Parts": "model.classifier:Classifier",
}


def restore_old_paths() -> None:
    """Put each class back where ``pickle`` will look for it."""
    for old, new in MOVED.items():
        (place, name), (home, own) = (f"gallae.{path}".split(":") for path in (old, new))
        if place not in sys.modules and find_spec(place) is None:
            sys.modules[place] = ModuleType(place)
        vars(import_module(place)).setdefault(name, getattr(import_module(home), own))


def old_class(module: str, name: str) -> Any:
    """A module's ``__getattr__``, for a pickle that holds a model outside any estimator."""
    if f"{module.removeprefix('gallae.')}:{name}" not in MOVED:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    restore_old_paths()
    return vars(sys.modules[module])[name]
