"""The sentences that the bundled English name tagger learns from. build_taggers.py uses this.

Three kinds: public corpora with their own labels, text that a teacher model labels, and copies of
those with well-known names put in. The teacher needs PyTorch and transformers, and its labels are
kept in a folder, since they take about ten minutes on one core.
"""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from gallae.files.corpora.schemes import spans
from gallae.files.corpora.tagged import read_corpus
from gallae.text.sentences import sentence_ranges
from gallae.text.tokens import token_ranges

TEACHER, WRITER = "dslim/bert-base-NER", "openai-community/gpt2"
FOLDER = Path(__file__).with_name("names")
LISTS = {"ORG": "organisations", "LOC": "places", "PER": "people"}
ROUNDS = 11

Span = tuple[int, int, str]
Sentence = tuple[list[str], list[Span]]
Taught = list[tuple[list[str], list[tuple[str, float]]]]


def entries(name: str) -> list[str]:
    lines = (FOLDER / f"{name}.txt").read_text("utf-8").splitlines()
    return [x.strip() for line in lines if line[0] != "#" for x in line.split(",") if x.strip()]


def name_lists() -> dict[str, list[str]]:
    return {kind: entries(name) for kind, name in LISTS.items()}


def tokens(text: str) -> list[str]:
    return [text[start:end] for start, end in token_ranges(text)]


def iob(sentence: Sentence) -> list[str]:
    tags = ["O"] * len(sentence[0])
    for start, end, kind in sentence[1]:
        tags[start:end] = [f"B-{kind}", *[f"I-{kind}"] * (end - start - 1)]
    return tags


def labelled(path: Path) -> list[Sentence]:
    corpus = read_corpus(path)
    return list(zip(corpus.sentences, map(spans, corpus.tags), strict=True))


def written() -> list[list[str]]:
    """Sentences like those of news and encyclopedias, which GPT-2 writes from a few openings."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    reader = AutoTokenizer.from_pretrained(WRITER, padding_side="left")
    reader.pad_token = reader.eos_token
    model = AutoModelForCausalLM.from_pretrained(WRITER, dtype=torch.bfloat16).eval()
    openings = (FOLDER / "openings.txt").read_text("utf-8").splitlines()[1:] * 3
    batch = reader([reader.eos_token + x for x in openings], padding=True, return_tensors="pt")
    torch.manual_seed(0)
    texts = []
    for _ in range(ROUNDS):
        ids = model.generate(**batch, do_sample=True, top_k=200, temperature=0.9, max_new_tokens=48)
        texts += reader.batch_decode(ids, skip_special_tokens=True)
    sentences = [tokens(text[a:b]) for text in texts for a, b in sentence_ranges(text)]
    return [s for s in sentences if len(s) >= 8 and any(w[0].isupper() and w != "I" for w in s[1:])]


def taught(cache: Path, sentences: Callable[[], list[list[str]]]) -> Taught:
    """Each sentence, and for each word the teacher's tag and its probability."""
    if not cache.exists():
        import torch
        from transformers import AutoModelForTokenClassification, AutoTokenizer

        reader = AutoTokenizer.from_pretrained(TEACHER)
        model = AutoModelForTokenClassification.from_pretrained(TEACHER, dtype=torch.bfloat16)
        rows = [(words, [("O", 1.0)] * len(words)) for words in sentences()]
        ordered = sorted(rows, key=lambda row: len(reader.tokenize(" ".join(row[0]))))
        for start in range(0, len(rows), 16):
            part = ordered[start : start + 16]
            options = {"padding": True, "truncation": True, "return_tensors": "pt"}
            batch = reader([words for words, _ in part], is_split_into_words=True, **options)
            with torch.no_grad():
                chances, tags = model.eval()(**batch).logits.float().softmax(-1).max(-1)
            for row, (_, labels) in enumerate(part):
                # Backwards, so that a word ends up with the tag of its first piece.
                for piece, word in reversed(list(enumerate(batch.word_ids(row)))):
                    if word is not None:
                        tag = model.config.id2label[int(tags[row, piece])]
                        labels[word] = tag, round(float(chances[row, piece]), 3)
        cache.parent.mkdir(parents=True, exist_ok=True)
        cache.write_text(json.dumps(rows), "utf-8")
    return json.loads(cache.read_text("utf-8"))


def web_text(treebank: Path, cache: Path) -> list[Sentence]:
    """The treebank's sentences, with the teacher's names where its own tags show a proper noun."""
    corpus = read_corpus(treebank)
    pairs = list(zip(corpus.sentences, corpus.tags, strict=True))

    def capitalised() -> list[list[str]]:
        # The teacher finds no name that lacks its capital.
        return [
            [w[0].upper() + w[1:] if tag == "PROPN" else w for w, tag in zip(*pair, strict=True)]
            for pair in pairs
            if "PROPN" in pair[1]
        ]

    answers = iter(taught(cache, capitalised))
    sentences = []
    for words, tags in pairs:
        found = spans([tag for tag, _ in next(answers)[1]]) if "PROPN" in tags else []
        names = [
            (start, end, kind)
            for start, end, kind in found
            if "PROPN" in tags[start:end] and not any("@" in word for word in words[start:end])
        ]
        sentences.append((words, names))
    return by_majority(sentences)


def news_text(cache: Path) -> list[Sentence]:
    return by_majority(
        [(words, spans([tag for tag, _ in labels])) for words, labels in taught(cache, written)]
    )


def by_majority(sentences: list[Sentence]) -> list[Sentence]:
    """Give each name the kind that the teacher most often gave it, and drop the kind MISC."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for words, names in sentences:
        for start, end, kind in names:
            votes[" ".join(words[start:end]).lower()][kind] += 1

    def usual(name: list[str], own: str) -> str:
        seen = votes[" ".join(name).lower()]
        return max(seen, key=lambda kind: (seen[kind], kind == own))

    voted = [(w, [(a, b, usual(w[a:b], kind)) for a, b, kind in names]) for w, names in sentences]
    return [(words, [name for name in names if name[2] != "MISC"]) for words, names in voted]


def tweets(path: Path) -> list[Sentence]:
    """Those without a user name, which these corpora count as a name and the others don't."""
    return [s for s in labelled(path) if s[1] and not any(w[0] in "@#" for w in s[0])]


def with_known_names(sentences: Iterable[Sentence], seed: int = 0) -> list[Sentence]:
    """A copy of each sentence that has a name, with names of the same kinds from the lists."""
    lists, chance, copies = name_lists(), random.Random(seed), []
    for words, names in sentences:
        copy: list[str] = []
        moved, done = [], 0
        for start, end, kind in names:
            count = min(end - start, 2) if kind == "PER" else 1
            name = tokens(" ".join(chance.sample(lists[kind], count)))
            copy += words[done:start]
            moved.append((len(copy), len(copy) + len(name), kind))
            copy += [word.lower() for word in name] if words[start].islower() else name
            done = end
        if names:
            copies.append((copy + words[done:], moved))
    return copies


def sentences(data: Path, gold: Path, cache: Path) -> list[Sentence]:
    """Everything that the tagger learns from. ``gold`` is Universal NER's training file."""
    prose = labelled(data / "names_en/wikigold.iob2") + news_text(cache / "news.json")
    web = web_text(data / "ud_en_ewt/train.conllu", cache / "web.json")
    # Sentences with neither a name nor a capital teach little, so a third of them is enough.
    telling = [
        (words, names)
        for number, (words, names) in enumerate(web)
        if names or number % 3 == 0 or any(w[0].isupper() and w != "I" for w in words[1:])
    ]
    return labelled(gold) + prose + telling + with_known_names(prose)
