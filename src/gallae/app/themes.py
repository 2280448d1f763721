"""Several themes a row: turning that on, and finding the class for a theme in a tone."""

from gallae.app.classes import add_class, existing, successor, tree_of
from gallae.app.labels import forget_answers
from gallae.app.responses import Coding
from gallae.files.project.history import Edit
from gallae.files.project.records import SettingRecord
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message

_WORDS = {1: ("positive", "긍정"), 0: ("neutral", "중립"), -1: ("negative", "부정")}


def set_coding(edit: Edit, coding: Coding) -> None:
    """No way of coding is turned off while a row's label needs it."""
    if coding != edit.start.setting("coding", "one"):
        # A language model's answers were to another question.
        forget_answers(edit)
    labels = [x.classes for x in edit.table("labels").values() if x.classes is not None]
    if coding == "one" and any(len(own) != 1 for own in labels):
        raise GallaeValueError(
            Message("Some rows have several themes or none. Give each of them one first.")
        )
    tree = tree_of(edit)
    if coding == "themes" and any(tree.tone(x) is not None for own in labels for x in own):
        raise GallaeValueError(
            Message("Some rows' themes have a tone. Merge each tone into its theme first.")
        )
    edit.put(SettingRecord("coding", coding))
    # An earlier model would answer in the old way.
    edit.put(SettingRecord("pinned", None))
    edit.about = {"kind": "classes"}


def toned_class(edit: Edit, theme: int, tone: int | None) -> int:
    """A tone is added under its theme when it is first used, in the project's own word for it."""
    own, tree = existing(edit, successor(edit, theme) or theme), tree_of(edit)
    if tone is None:
        return own.id
    alike = [tree.classes[number] for number in tree.paths if tree.tone(number) == tone]
    alike.sort(key=lambda each: each.parent != own.id)
    english = all(each.name.isascii() for each in tree.classes.values())
    return add_class(edit, alike[0].name if alike else _WORDS[tone][not english], parent=own.id)
