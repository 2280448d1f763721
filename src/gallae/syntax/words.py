"""Cutting a typed sentence into the words of a user's grammar."""

from gallae.syntax.grammar import Grammar
from gallae.text.tokens import token_ranges


def split_sentence(sentence: str, grammar: Grammar) -> list[str]:
    """Split at spaces, then part punctuation and clitics from each piece that the grammar lacks."""
    words = []
    for piece in sentence.split():
        if piece in grammar:
            words.append(piece)
            continue
        parts = [piece[start:end] for start, end in token_ranges(piece)]
        # A message about an unknown word should quote it as it was typed.
        words += parts if grammar.learnt or any(part in grammar for part in parts) else [piece]
    return words
