"""Long Korean documents, made by joining rows of the training files, against tuned scikit-learn.

    GALLAE_DATA=FOLDER python benchmarks/long_texts.py

The public sets have no long Korean texts, so these stand in for them. No row of a set is in two
documents, and half of the documents are held out.
"""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from contenders import SYSTEMS, read
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score

from gallae.training.recipe import choose_recipe

DOCUMENTS = 2_000
# Headlines lack the particles of prose. Each has a form after a consonant and one after a vowel.
ENDINGS = [
    *[("은", "는"), ("이", "가"), ("을", "를"), ("과", "와"), ("으로", "로"), ("이라고", "라고")],
    *[(ending, ending) for ending in ("의", "에", "에서", "도", "까지", "하는", "했다.")],
]
Documents = Iterator[tuple[list[str], str]]
random = np.random.default_rng(2)


def inflected(headline: str) -> str:
    words = headline.replace("…", " ").split()
    for place, word in enumerate(words):
        if "가" <= word[-1] <= "힣" and random.random() < 0.7:
            forms = ENDINGS[random.integers(len(ENDINGS))]
            words[place] += forms[(ord(word[-1]) - ord("가")) % 28 == 0]
    return " ".join(words)


def mixtures(texts: list[str], labels: list[str]) -> Documents:
    """Three to seven rows of one class, and two to eight of any."""
    names = sorted(set(labels))
    pools = [random.permutation(np.flatnonzero(np.array(labels) == x)).tolist() for x in names]
    for number in range(DOCUMENTS):
        own = number % len(names)
        strays = random.integers(len(names), size=random.integers(2, 9))
        sources = [*[own] * random.integers(3, 8), *strays]
        yield [texts[pools[source].pop()] for source in sources], names[own]


def stories(texts: list[str], labels: list[str]) -> Documents:
    """A row, which gives the label, up to 17 of the rows most like it, and one to seven others."""
    matrix = TfidfVectorizer(max_df=0.01).fit_transform(texts)
    by_word, free = matrix.T.tocsr(), np.ones(len(texts), bool)
    leads = random.permutation(len(texts))[:DOCUMENTS]
    free[leads] = False
    for lead in leads:
        likeness = matrix[lead] @ by_word
        near = likeness.indices[np.argsort(-likeness.data)]
        free[near := near[free[near]][: random.integers(5, 18)]] = False
        free[strays := random.choice(np.flatnonzero(free), random.integers(1, 8), False)] = False
        yield [texts[row] for row in (lead, *near, *strays)], labels[lead]


def score(system: str, texts: list[str], labels: list[str]) -> float:
    half = len(texts) // 2
    predict, _ = SYSTEMS[system](texts[:half], labels[:half], Path())
    return 100 * f1_score(labels[half:], predict(texts[half:]), average="macro")


def main() -> None:
    data = Path(os.environ["GALLAE_DATA"])
    lines = (data / "ud_ko_gsd" / "train.conllu").read_text("utf-8").splitlines()
    filler = [line.removeprefix("# text = ") for line in lines if line.startswith("# text = ")]
    print("| documents | characters | gallae | without the counts | scikit-learn tuned |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for name, join in [("ynat", stories), ("ynat", mixtures), ("nsmc", mixtures)]:
        texts, labels = [], []
        for rows, label in join(*read(data / name / "train.tsv")):
            rows = list(map(inflected, rows)) if name == "ynat" else rows
            rows += [filler[n] for n in random.integers(len(filler), size=random.integers(2, 16))]
            texts.append(" ".join(random.permutation(rows)))
            labels.append(label)
        scores = [score("gallae normal", texts, labels)]
        with patch(
            "gallae.training.learners.choice.choose_recipe",
            lambda *arguments: replace(choose_recipe(*arguments), counted=None),
        ):
            scores.append(score("gallae normal", texts, labels))
        scores.append(score("scikit-learn tuned", texts, labels))
        length, cells = np.mean(list(map(len, texts))), " | ".join(f"{x:.1f}" for x in scores)
        print(f"| {join.__name__} of {name} | {length:,.0f} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
