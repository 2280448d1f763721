"""The flags that ``vectorize`` and ``keywords`` share. Each is short for a ``--set``."""

from dataclasses import replace
from typing import Any

from gallae.cli import inputs, training_flags
from gallae.cli.inputs import flag
from gallae.runtime.messages import Message

VECTORS = {
    "analyzer": flag(
        str, "--analyzer", "NAME", Message("word, char, char_wb, jamo, morpheme, lemma or stem.")
    ),
    "ngram_range": flag(str, "--ngram-range", "N-M", Message("The shortest and longest n-grams.")),
    "weighting": flag(
        str, "--weighting", "NAME", Message("SMART letters, bm25, sklearn, or none for counts.")
    ),
    "min_df": flag(str, "--min-df", "N", Message("Keep terms that this many documents have.")),
    "max_features": flag(str, "--max-features", "N", Message("Keep the N commonest terms.")),
    "stop_words": flag(
        str, "--stop-words", "LIST", Message("english, korean, both, none, a,b,c or a file.")
    ),
    "pos": flag(str, "--pos", "TAGS", Message("Parts of speech to keep, as in NOUN,VERB.")),
    **training_flags.only("user_words"),
    "settings": flag(
        list[str], "--set", "KEY=VALUE", Message("A setting of Vectorizer, such as binary=true.")
    ),
}


def vector_job(data: list[str], flags: dict[str, Any]) -> tuple[Any, bool, dict[str, Any]]:
    """As ``job_of``, with the keywords of ``Vectorizer``."""
    from gallae.training.options import parse_settings

    own = {name: flags.pop(name) for name in VECTORS}
    assignments = own.pop("settings") or []
    given = [f"{name}={value}" for name, value in own.items() if value is not None] + assignments
    settings, verbatim = parse_settings(given), {}
    for name, _, value in (assignment.partition("=") for assignment in given):
        verbatim[name.strip().replace("-", "_")] = value.strip()
    if "user_words" in verbatim:
        settings["user_words"] = verbatim["user_words"]  # a path keeps its case
    if settings.get("weighting", "").lower() == "none":
        settings["weighting"] = None
    job, as_json = inputs.job_of(data, flags)
    files = tuple(verbatim[name] for name in ("stop_words", "user_words") if name in verbatim)
    return replace(job, inputs=files), as_json, settings
