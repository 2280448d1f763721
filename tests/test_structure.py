"""Rules about the source that import-linter's layers can't state."""

import ast
import importlib
import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

SOURCE = Path(__file__).parent.parent / "src"
MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
    for path in SOURCE.rglob("*.py")
}


def imported_by(tree):
    """Imports inside functions and for type checking count too, since a reader follows them."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_no_modules_import_each_other_in_a_circle():
    graph = {name: MODULES.keys() & set(imported_by(tree)) for name, tree in MODULES.items()}
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("gallae.model.classifier") < order.index("gallae.model.model")


def test_no_two_classes_share_a_name():
    nodes = (node for tree in MODULES.values() for node in ast.walk(tree))
    names = Counter(node.name.lstrip("_") for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def possessive_repeats(parsed):
    """What each possessive quantifier of a parsed pattern repeats."""
    if isinstance(parsed, tuple) and parsed[0] is re._constants.POSSESSIVE_REPEAT:
        yield parsed[1][2]
    if isinstance(parsed, tuple | list | re._parser.SubPattern):
        for part in parsed:
            yield from possessive_repeats(part)


def test_a_group_that_is_repeated_possessively_is_atomic():
    """Up to 3.11.4, Python keeps the place at which the last try of ``(?:ab)*+`` failed.

    Debian 12 has such a Python. The tokenizer would loop for ever there, and masking would err.
    """
    repeats = []
    for name, tree in MODULES.items():
        if re.search(r"\)(?:[*+?]|\{+[\d,]+\}+)\+", ast.unparse(tree)):
            for value in vars(importlib.import_module(name)).values():
                for each in value.values() if isinstance(value, dict) else [value]:
                    if isinstance(each, re.Pattern):
                        parsed = re._parser.parse(each.pattern, each.flags)
                        repeats += [(name, item) for item in possessive_repeats(parsed)]
    single = {"ATOMIC_GROUP", "IN", "LITERAL", "NOT_LITERAL", "ANY", "GROUPREF"}
    assert len(repeats) > 20
    assert {
        name for name, item in repeats if len(item) > 1 or str(item[0][0]) not in single
    } == set()
