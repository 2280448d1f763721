"""The flags that ``vectorize`` and ``keywords`` share. Each is short for a ``--set``."""

from typing import Annotated, Any

from typer import Option

from gallae.training.options import parse_settings

Analyzer = Annotated[
    str | None,
    Option(
        "--analyzer", metavar="NAME", help="word, char, char_wb, jamo, morpheme, lemma or stem."
    ),
]
NgramRange = Annotated[
    str | None, Option("--ngram-range", metavar="N-M", help="The shortest and longest n-grams.")
]
Weighting = Annotated[
    str | None,
    Option("--weighting", metavar="NAME", help="SMART letters, bm25, sklearn, or none for counts."),
]
MinDf = Annotated[
    str | None, Option("--min-df", metavar="N", help="Keep terms that this many documents have.")
]
MaxFeatures = Annotated[
    str | None, Option("--max-features", metavar="N", help="Keep the N commonest terms.")
]
StopWords = Annotated[
    str | None,
    Option("--stop-words", metavar="LIST", help="english, korean, both, none, a,b,c or a file."),
]
Pos = Annotated[
    str | None, Option("--pos", metavar="TAGS", help="Parts of speech to keep, as in NOUN,VERB.")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A setting of Vectorizer, such as binary=true."),
]


def read_settings(
    assignments: list[str] | None, **flags: str | None
) -> tuple[dict[str, Any], list[str]]:
    """The keywords of Vectorizer, and the values that may name input files."""
    given = [f"{name}={value}" for name, value in flags.items() if value is not None]
    given += assignments or []
    settings = parse_settings(given)
    files = {}
    for name, _, value in (assignment.partition("=") for assignment in given):
        files[name.strip().replace("-", "_")] = value.strip()
    if "user_words" in files:
        settings["user_words"] = files["user_words"]  # a path keeps its case
    if settings.get("weighting", "").lower() == "none":
        settings["weighting"] = None
    return settings, [files[name] for name in ("stop_words", "user_words") if name in files]
