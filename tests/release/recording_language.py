"""Record release c12b09f's pickled taggers, grammars and analyses, and a model of lemmas.

Run once with that release's source on the path. What it wrote is never made again.
"""

import gzip
import json
import pickle
import sys
from pathlib import Path

import gallae

RELEASE = Path(__file__).parent / "c12b09f"
TAGGERS = Path(__file__).parent.parent / "tagging"
WORDS = ["John", "saw", "Mary", "in", "the", "park"]
TEXTS = ["직원이 불친절하고 행복했다", "빵이 꾸더워요", "The geese flew.", "열심히 공부했다"]
RULES = {
    "lists": {"FRIEND": ["Mary"]},
    "entities": [{"label": "PLACE", "before": ["in", "the"], "tokens": [{"pos": "NOUN"}]}],
}


def answer(thing):
    """What a pickled object is asked, as plain data."""
    kind = type(thing).__name__
    if kind == "Tagger":
        return [thing.tag([WORDS]), thing.rules()]
    if kind == "Grammar":
        return str(thing.best(WORDS))
    if kind == "Forest":
        return [*map(str, thing), *map(str, thing.ambiguities), str(thing.failure)]
    if kind == "Analyzer":
        return thing.analyze(" ".join(WORDS)).to_dict()["entities"]
    if kind == "Vectorizer":
        return thing.transform(TEXTS).toarray().tolist()
    return thing.to_dict() if kind == "Document" else str(thing)


def main():
    grammar = gallae.Grammar.from_file(Path(__file__).parents[2] / "examples" / "toy.cfg")
    steps = []
    things = {
        "grammar": grammar,
        "forest": grammar.parse(WORDS, trace=steps.append),
        "failed": grammar.parse(WORDS[1:]),
        "step": steps[0],
        "learnt": gallae.Grammar.from_file(TAGGERS.parent / "syntax/fixtures/format-1.grammar"),
        "analyzer": gallae.Analyzer(rules=RULES, builtin_entities=False),
        "document": gallae.analyze(" ".join(WORDS)),
    }
    for name in ("crf", "hmm", "maxent", "svm", "tree", "brill"):
        things[name] = gallae.load_tagger(TAGGERS / "format1" / f"{name}.tagger")
    for name in ("window", "sentence", "rnn", "bilstm-cnn-crf"):
        things[name] = gallae.load_tagger(TAGGERS / "neural_format_1" / f"{name}.tagger")
    things["lemmas"] = gallae.Vectorizer(analyzer="lemma", user_words=[("꾸덥다", "VA")]).fit(TEXTS)
    things = {name: x for name, x in things.items() if not getattr(x, "columns", 0)}
    recorded = {name: (answer(thing), pickle.dumps(thing)) for name, thing in things.items()}
    (RELEASE / "language.pickle.gz").write_bytes(gzip.compress(pickle.dumps(recorded), mtime=0))
    settings = {"method": "nb", "analyzer": "lemma", "user_words": [("꾸덥다", "VA")]}
    model = gallae.train(TEXTS * 5, [*"abcd"] * 5, **settings)
    model.save(RELEASE / "lemmas.gallae")
    (RELEASE / "lemmas.json").write_text(json.dumps(model.predict_proba(TEXTS).tolist()) + "\n")
    print(*recorded, file=sys.stderr)


if __name__ == "__main__":
    main()
