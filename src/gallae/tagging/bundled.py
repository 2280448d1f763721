"""The trained taggers that ship with gallae. Each has a model card beside its weights."""

from functools import cache
from pathlib import Path

from gallae.runtime.errors import GallaeValueError
from gallae.tagging.tagger import Tagger, load_tagger

FOLDER = Path(__file__).parent / "pretrained"
NAMES = ("en_pos", "en_entities", "ko_entities")


@cache
def bundled_tagger(name: str) -> Tagger:
    """One of ``NAMES``.

    ``en_pos`` gives each word a tag such as ``NOUN|NNS``, and ``en_entities`` an IOB2 tag.
    ``ko_entities`` gives an IOB2 tag to each character, spaces included.
    """
    if name not in NAMES:
        raise GallaeValueError(f"No tagger {name!r} is bundled. Choose one of {', '.join(NAMES)}.")
    return load_tagger(FOLDER / f"{name}.tagger")
