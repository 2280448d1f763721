"""Rebuild the bundled word vectors: GALLAE_DATA=FOLDER python tools/build_word_vectors.py

The model cards in src/gallae/features/tables say what this needs. The teachers' vectors take about
a quarter of an hour on one core, and are kept in the user's cache folder for the next run.
"""

import argparse
import os
from pathlib import Path

import numpy as np
from word_vectors import english, fitting, korean, teachers

from gallae.features.word_table import FOLDER, WordTable

DIMENSIONS = 256
# What each block counts for. These were chosen on rows held out of training files.
KOREAN = {"topics": 1, "meanings": 0.65, "polarity": 1.1, "abuse": 1.2, "moods": 0.7}
ENGLISH = {"meanings": 1, "large": 0.7, "contexts": 0.8, "polarity": 1.5, "abuse": 1}
_TRANSLATED = 6_000


def translations(korean_words: list[str], english_words: list[str]) -> list[tuple[str, str]]:
    """The pairs in which, to the multilingual teacher, each word is the other's nearest."""
    sides = (teachers.encode(korean.TEACHER, words) for words in (korean_words, english_words))
    left, right = (fitting.unit(side - side.mean(0)) for side in sides)
    cosines = left @ right.T
    there, back = cosines.argmax(1), cosines.argmax(0)
    return [(korean_words[a], english_words[b]) for a, b in enumerate(there) if back[b] == a]


def build(ko: fitting.Draft, en: fitting.Draft) -> dict[str, WordTable]:
    """The English table is turned to face the Korean one, which changes no cosine within it."""
    ko_vectors = fitting.joined(ko.blocks, KOREAN, DIMENSIONS)
    en_vectors = fitting.joined(en.blocks, ENGLISH, DIMENSIONS)
    ko_rows, en_rows = ({s.text: s.row for s in d.spellings if not s.inside} for d in (ko, en))
    morphemes = teachers.kiwi_vectors()[0]
    cited = {text: morphemes[number].form for number, text in korean.citations(morphemes).items()}
    pairs = translations(
        [text for text, form in cited.items() if form in ko_rows][: 2 * _TRANSLATED],
        list(filter(str.isalpha, en_rows))[:_TRANSLATED],
    )
    rows = np.array([(ko_rows[cited[own]], en_rows[other]) for own, other in pairs])
    en_vectors = fitting.aligned(en_vectors, en_vectors[rows[:, 1]], ko_vectors[rows[:, 0]])
    print(f"Aligned the tables on {len(pairs):,} pairs of words.")
    return {
        "ko": WordTable.build(ko.spellings, ko_vectors),
        "en": WordTable.build(en.spellings, en_vectors),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--to", type=Path, default=FOLDER, help="the folder to write the tables to")
    folder = parser.parse_args().to
    if "GALLAE_DATA" not in os.environ:
        parser.error("set GALLAE_DATA to the folder of corpora that docs/benchmarks.md describes")
    data = Path(os.environ["GALLAE_DATA"])
    for language, table in build(korean.draft(data), english.draft(data)).items():
        table.save(target := folder / f"{language}.vectors")
        print(f"Wrote {target.name}: {len(table):,} vectors, {target.stat().st_size:,} bytes.")


if __name__ == "__main__":
    main()
