"""English stems, by the Snowball algorithm."""

import Stemmer


def stems(words: list[str]) -> list[str]:
    """The stem of each word, in lower case."""
    # A stemmer must not be shared between threads, and making one costs a microsecond.
    stemmer = Stemmer.Stemmer("english", 0)
    return stemmer.stemWords([word.lower().replace("’", "'") for word in words])
