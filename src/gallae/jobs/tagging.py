"""Train a sequence tagger, score it and run it, on sentences in memory or on a corpus's file."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

from gallae.files.atomic import PathLike, check_output
from gallae.files.corpora.source import TaggedCorpus
from gallae.files.corpora.tagged import read_corpus, read_to_tag
from gallae.jobs.analyzing import write_lines
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import note, progress_to, warn
from gallae.tagging.method import Settings
from gallae.tagging.tagger import Tagger, load_tagger
from gallae.tagging.train import Sentences, Tags, checked_settings, fit_tagger, score_tagger
from gallae.text.tokens import words_for


@dataclass(frozen=True)
class CorpusFile:
    """A corpus and how to read it. What is left out is detected."""

    path: str
    format: str | None = None
    column: str | None = None
    encoding: str | None = None

    def read(self, usual_column: str | None = None) -> TaggedCorpus:
        return read_corpus(
            self.path, self.format, self.column, self.encoding, usual_column=usual_column
        )


def train_tagger(
    sentences: Sentences,
    tags: Tags,
    method: str = "crf",
    *,
    dev: tuple[Sentences, Tags] | None = None,
    vectors: PathLike | None = None,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
    **settings: float | str,
) -> Tagger:
    """Train a tagger on lists of tokens and a list of tags for each.

    A token is a string, or a tuple of a word and more columns, such as its part of speech.
    ``vectors`` is "builtin" or a text file of word vectors. The neural methods stop early by their
    score on ``dev``, a pair of sentences and tags. ``progress`` is called with lines of news.
    """
    with progress_to(progress):
        return fit_tagger(sentences, tags, method, settings, dev=dev, vectors=vectors, seed=seed)


def train_on_file(
    corpus: CorpusFile,
    output: str,
    method: str,
    settings: Settings,
    *,
    dev: str | None = None,
    vectors: str | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Train a tagger, save it, and give what it learnt from."""
    from gallae.jobs.outputs import check_model_output

    check_output(output, [corpus.path, dev, vectors])
    check_model_output(output, ".tagger")
    settings = checked_settings(method, settings)
    rows = corpus.read()
    held_out = None if dev is None else replace(corpus, path=dev).read()
    sizes = {"sentences": len(rows.sentences), "tokens": sum(map(len, rows.sentences))}
    note(
        Message(
            "Read {path} as {format}: {sentences:,} sentences, {tokens:,} tokens.",
            path=corpus.path,
            format=rows.format,
            **sizes,
        )
    )
    pair = None if held_out is None else (held_out.sentences, held_out.tags)
    tagger = fit_tagger(
        rows.sentences, rows.tags, method, settings, dev=pair, vectors=vectors, seed=seed
    )
    replace(tagger, source_column=corpus.column and corpus.column.lower()).save(output)
    return {"method": method, **sizes, "tags": tagger.tags, "settings": settings}


def evaluate_on_file(model: str, corpus: CorpusFile) -> dict[str, Any]:
    tagger = load_tagger(model)
    rows = corpus.read(tagger.source_column)
    # A low score is otherwise the only sign of a wrong column or another tag set.
    known = set(tagger.tags)
    strange = [tag for tag in chain(*rows.tags) if tag not in known]
    if 2 * len(strange) > sum(map(len, rows.tags)):
        warn(
            Message(
                "Most tags in {path}, such as {strange!r}, are not the tagger's, such as "
                "{known!r}. Name the right column with --column.",
                path=corpus.path,
                strange=strange[0],
                known=tagger.tags[0],
            )
        )
    return score_tagger(tagger, rows.sentences, rows.tags)


def tag_file(model: str, corpus: CorpusFile, output: str | None, as_json: bool) -> list[str]:
    """The corpus's lines with the tagger's tags, which also go to ``output`` if there is one."""
    if output is not None:
        from gallae.jobs.outputs import check_text_output

        check_text_output(output, [model, corpus.path], ".txt")
    tagger = load_tagger(model)
    rows = read_to_tag(
        corpus.path,
        set(tagger.tags),
        tagger.columns + 1,
        None if tagger.of_characters else partial(words_for, knows=tagger._knows),
        format=corpus.format,
        column=tagger.source_column,
        encoding=corpus.encoding,
    )
    tags = tagger.tag(rows.sentences)
    lines = list(_json_lines(rows, tags) if as_json else rows.retagged(tags))
    if output is not None:
        write_lines(output, (line + "\n" for line in lines))
    return lines


def _json_lines(rows: TaggedCorpus, tags: list[list[str]]) -> Iterator[str]:
    for tokens, row in zip(rows.sentences, tags, strict=True):
        yield json.dumps({"tokens": tokens, "tags": row}, ensure_ascii=False)


def brill_rules(model: str) -> list[str]:
    tagger = load_tagger(model)
    if tagger.method != "brill":
        raise GallaeValueError(
            Message(
                "{model} was trained by {method}, which learns no rules. "
                "Train one with --method brill.",
                model=model,
                method=tagger.method,
            )
        )
    return tagger.rules()
