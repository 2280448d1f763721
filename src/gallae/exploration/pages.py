"""The page of ``discover``."""

from gallae.analysis.quotes import masked_quotes
from gallae.exploration.group_map import lay_out
from gallae.exploration.grouping import Discovery
from gallae.files.atomic import PathLike
from gallae.report.assistance import proposal_in_words
from gallae.report.shell import shorten, write_page
from gallae.training.counted_texts import CountedTexts


def write_groups_page(
    path: PathLike,
    found: Discovery,
    counted: CountedTexts,
    texts: list[str],
    masked: bool,
    lang: str | None,
) -> None:
    laid_out = lay_out(counted, found.groups)
    shown = [" ".join(texts[at].split()) for disc in laid_out for at in disc.positions]
    quotes = iter(masked_quotes(shown, 90) if masked else shown)
    discs = [
        {
            "name": name,
            "size": size,
            "centre": disc.centre.tolist(),
            "radius": disc.radius,
            "dots": disc.dots.T.tolist(),
            "texts": [shorten(next(quotes), 90) for _ in disc.positions],
        }
        for name, size, disc in zip(found.names, found.sizes, laid_out, strict=True)
    ]
    rows = int(counted.copies.sum())
    shared = {"found": found, "rows": rows, "proposed": proposal_in_words}
    write_page(path, "groups.html", lang, data={"discs": discs}, **shared)
