"""Tokens of the plain tokenisers, which take their tags from the default tokens they cover."""

from gallae.text.tokens import token_ranges
from gallae.text.words import TaggedSentence, Word, stems


def _merged(form: str, start: int, end: int, parts: list[Word], language: str) -> Word:
    if not parts:
        return Word(start, end, form, form.lower(), form, "X", "")
    head = next((p for p in parts if p.pos != "PUNCT" and p.tag != "XPN"), parts[0])
    tag = "+".join(part.tag for part in parts)
    if language != "ko" and (head.start < start or head.end > end):
        # Only a piece of a longer word, such as "trained" in "pre-trained".
        return Word(start, end, form, stems([form])[0], form.lower(), head.pos, head.tag)
    return Word(start, end, form, head.stem, head.lemma, head.pos, tag)


def regrouped(sentence: TaggedSentence, tokenizer: str) -> TaggedSentence:
    if tokenizer == "default":
        return sentence
    text, language, words = sentence
    merged, first = [], 0
    for start, end in token_ranges(text, tokenizer):
        while first < len(words) and words[first].end <= start:
            first += 1
        last = first
        while last < len(words) and words[last].start < end:
            last += 1
        merged.append(_merged(text[start:end], start, end, words[first:last], language))
    return TaggedSentence(text, language, merged)
