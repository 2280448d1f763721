"""Rebuild the bundled taggers: GALLAE_DATA=FOLDER python tools/build_taggers.py [NAME...]

Each model card in src/gallae/tagging/pretrained says where its corpus comes from. The scores that
this prints belong in the cards.
"""

import argparse
import os
from itertools import chain
from pathlib import Path
from typing import Any

import name_corpus

from gallae.files.corpora.tagged import read_corpus
from gallae.tagging.tagger import FOLDER
from gallae.tagging.train import fit_tagger, score_tagger

# For each tagger: the training file, the test files, and the settings of its CRF.
RECIPES: dict[str, tuple[str, list[str], dict[str, Any]]] = {
    "en_pos": (
        "ud_en_ewt/train.conllu",
        ["ud_en_ewt/dev.conllu", "ud_en_ewt/test.conllu"],
        {"epochs": 12, "min_count": 3, "prune": 0.12},
    ),
    "en_entities": (
        "uner_en/dev.iob2",
        ["uner_en/test.iob2", "uner_en/test_pud.iob2"],
        {"epochs": 16, "dropout": 0.4, "prune": 0.1},
    ),
    "ko_entities": (
        "klue_ner/train.iob2",
        ["klue_ner/test.iob2"],
        {"epochs": 30, "prune": 0.06},
    ),
}


def read(path: Path) -> tuple[list[list[str]], list[list[str]]]:
    """The sentences and their tags. From a treebank, each tag is UPOS|XPOS."""
    corpus = read_corpus(path)
    if corpus.format != "conllu":
        return corpus.sentences, corpus.tags
    pairs = zip(corpus.tags, read_corpus(path, column="xpos").tags, strict=True)
    return corpus.sentences, [list(map("{}|{}".format, *pair)) for pair in pairs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(RECIPES)}; default: all")
    parser.add_argument(
        "--labels",
        type=Path,
        default=Path("build/names"),
        help="where the teacher's labels are kept",
    )
    arguments = parser.parse_args()
    names = arguments.names or RECIPES
    if "GALLAE_DATA" not in os.environ or not set(names) <= set(RECIPES):
        parser.error(f"set GALLAE_DATA to the corpora's folder, and name {', '.join(RECIPES)}")
    data = Path(os.environ["GALLAE_DATA"])
    for name in names:
        training, tests, settings = RECIPES[name]
        if name == "en_entities":
            sentences = name_corpus.sentences(data, data / training, arguments.labels)
            words, tags = [words for words, _ in sentences], list(map(name_corpus.iob, sentences))
            lists = name_corpus.name_lists()
            tagger = fit_tagger(words, tags, "crf", settings, vectors="builtin", lists=lists)
        else:
            tagger = fit_tagger(*read(data / training), "crf", settings)
        target = FOLDER / f"{name}.tagger"
        tagger.save(target)
        print(f"Wrote {target.name}, {target.stat().st_size:,} bytes.")
        for test in tests:
            words, tags = read(data / test)
            scores = score_tagger(tagger, words, tags)
            if "|" in tagger.tags[0]:
                pairs = list(zip(chain(*tags), chain(*tagger.tag(words)), strict=True))
                for part, column in enumerate(("upos", "xpos")):
                    right = sum(a.split("|")[part] == b.split("|")[part] for a, b in pairs)
                    scores[column] = right / len(pairs)
            shown = (f"{key} {100 * x:.2f}" for key, x in scores.items() if isinstance(x, float))
            print(f"  {test}: {', '.join(shown)}")


if __name__ == "__main__":
    main()
