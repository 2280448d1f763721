"""The pretrained models and the texts that the tables learn from. Slow results are cached."""

import hashlib
import os
import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gallae.files.corpora.tagged import read_corpus

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "gallae-word-vectors"
_LANDMARKS, _KIWI_RANK = 320, 256


class Morpheme(NamedTuple):
    form: str
    tag: str


@cache
def kiwi() -> Any:
    from kiwipiepy import Kiwi

    return Kiwi()


def kiwi_vectors() -> tuple[list[Morpheme], np.ndarray]:
    """Kiwi's morphemes, roughly from the commonest down, and their vectors.

    Kiwi gives only cosines. Those with a few landmarks fix all the rest, by Nyström's formula.
    """
    saved = CACHE / "kiwi.npz"
    if not saved.exists():
        known = sorted(kiwi().most_similar_morphemes(("사랑", "NNG"), 200_000), key=lambda m: m.id)
        places = {morpheme.id: place for place, morpheme in enumerate(known)}
        landmarks = np.random.default_rng(0).choice(np.arange(100, 40_000), _LANDMARKS, False)
        cosines = np.zeros((len(known), _LANDMARKS), np.float32)
        for column, place in enumerate(landmarks):
            for morpheme in kiwi().most_similar_morphemes(known[place].id, 200_000):
                cosines[places[morpheme.id], column] = morpheme.score
            cosines[place, column] = 1
        values, axes = np.linalg.eigh((cosines[landmarks] + cosines[landmarks].T) / np.float64(2))
        vectors = cosines @ (axes[:, -_KIWI_RANK:] / np.sqrt(values[-_KIWI_RANK:]))
        _save(saved, names=[(m.form, m.tag) for m in known], vectors=vectors.astype(np.float32))
    with np.load(saved) as file:
        return [Morpheme(*name) for name in file["names"].tolist()], file["vectors"]


def spacy_vectors() -> tuple[list[str], np.ndarray]:
    """The lower-case words of en_core_web_lg, from the commonest down, and their vectors.

    A word takes the rank and the vector of its commonest spelling, with or without capitals.
    The keys are in order of frequency, and the rows are not.
    """
    saved = CACHE / "spacy.npz"
    if not saved.exists():
        import spacy

        vocabulary = spacy.load("en_core_web_lg").vocab
        rows: dict[str, int] = {}
        for key, row in vocabulary.vectors.key2row.items():
            if key in vocabulary.strings and re.fullmatch("[A-Za-z]+", vocabulary.strings[key]):
                rows.setdefault(vocabulary.strings[key].lower(), row)
        _save(saved, names=list(rows), vectors=vocabulary.vectors.data[list(rows.values())])
    with np.load(saved) as file:
        return file["names"].tolist(), file["vectors"]


def text_key(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:7])


def encode(model: str, texts: list[str]) -> np.ndarray:
    """The mean of the last hidden states of a sentence-transformers model, for each text."""
    saved = CACHE / f"{model}.npz"
    known: dict[int, np.ndarray] = {}
    if saved.exists():
        with np.load(saved) as file:
            known = dict(zip(file["keys"].tolist(), file["vectors"], strict=True))
    if new := [text for text in dict.fromkeys(texts) if text_key(text) not in known]:
        known |= zip(map(text_key, new), _run(f"sentence-transformers/{model}", new), strict=True)
        _save(saved, keys=list(known), vectors=np.stack(list(known.values())))
    return np.array([known[text_key(text)] for text in texts], np.float32)


def _run(name: str, texts: list[str]) -> np.ndarray:
    import torch
    from transformers import AutoModel, AutoTokenizer

    network = AutoModel.from_pretrained(name, dtype=torch.bfloat16).eval()
    pieces = AutoTokenizer.from_pretrained(name)(texts, truncation=True, max_length=64)["input_ids"]
    lengths = np.array(list(map(len, pieces)))
    vectors = np.empty((len(texts), network.config.hidden_size), np.float16)
    with torch.inference_mode():
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            for batch in np.array_split(rows, len(rows) * length // 1024 + 1):
                states = network(input_ids=torch.tensor([pieces[row] for row in batch]))
                vectors[batch] = states.last_hidden_state.float().mean(1).numpy()
    return vectors


def _save(path: Path, **arrays: Any) -> None:
    CACHE.mkdir(parents=True, exist_ok=True)
    np.savez(partial := path.with_suffix(".partial.npz"), **arrays)
    partial.replace(path)


def _treebank(folder: Path) -> list[str]:
    lines = "".join((folder / f"{part}.conllu").read_text("utf-8") for part in ("train", "dev"))
    return [text.strip() for text in re.findall("^# text = (.*)", lines, re.M)]


def english_sentences(data: Path) -> list[str]:
    texts = _treebank(data / "ud_en_ewt")
    for name in ("wikigold", "btc", "wnut17"):
        texts += map(" ".join, read_corpus(data / "names_en" / f"{name}.iob2").sentences)
    plain = (" ".join(re.sub(r"https?\S+|@ ?\w+|\bRT\b", "", text).split()) for text in texts)
    return [text for text in dict.fromkeys(plain) if len(text) > 3]


def korean_sentences(data: Path) -> list[str]:
    """KLUE took some of its sentences from NSMC, which gallae is measured on. They are left out.

    It tidied some of them, so the same twelve syllables at either end count as a match.
    """
    texts = _treebank(data / "ud_ko_gsd")
    texts += map("".join, read_corpus(data / "klue_ner" / "train.iob2").sentences)
    reviews = "\n".join((data / "nsmc" / f"{n}.tsv").read_text("utf-8") for n in ("train", "test"))
    letters = re.sub("[^가-힣\n]", "", reviews).split()
    ends = {review[:12] for review in letters} | {review[-12:] for review in letters}
    bare = {text: re.sub("[^가-힣]", "", text) for text in texts}
    return [text for text, own in bare.items() if not {own[:12], own[-12:]} & ends]
