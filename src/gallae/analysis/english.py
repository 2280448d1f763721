"""Parts of speech for English sentences, from the bundled tagger."""

_STRAIGHT = str.maketrans("‘’“”", "''\"\"")


def plain(word: str) -> str:
    """The word with straight quotation marks, as most of the tagger's corpus has them."""
    return word if word.isascii() else word.translate(_STRAIGHT)


def english_tags(sentences: list[list[str]]) -> list[list[tuple[str, str]]]:
    """The universal tag and the Penn Treebank tag of each word."""
    if not any(sentences):
        return [[] for _ in sentences]
    from gallae.tagging.bundled import bundled_tagger

    tagged = bundled_tagger("en_pos").tag(sentences)
    return [[(pos, tag) for pos, _, tag in (t.partition("|") for t in tags)] for tags in tagged]
