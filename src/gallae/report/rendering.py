"""Filling the page's template, with its styles, scripts and data inlined."""

from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from gallae.report.confidence import confidence_charts, review_points
from gallae.report.confusion import confusion_cells
from gallae.report.embedding import embed
from gallae.report.excerpts import shorten
from gallae.report.mistakes import worst_mistakes
from gallae.report.subject import Subject
from gallae.report.terms import class_terms
from gallae.report.thresholds import threshold_charts
from gallae.report.verdict import verdict
from gallae.report.wording import Wording, language_of, percent, quoted
from gallae.runtime.version import __version__
from gallae.training.search.fit_curve import fit_curve


def render(subject: Subject, lang: str | None) -> str:
    lang = lang or language_of(subject.rows.texts)
    say = Wording(lang)
    data = {
        "words": say.sections["script"],
        "names": subject.names,
        "several": subject.model.multilabel,
        "confusion": confusion_cells(subject),
        "thresholds": threshold_charts(subject),
        "fit": subject.run and fit_curve(subject.run.dataset, subject.run.options),
        **confidence_charts(subject.rows),
    }
    template = _environment().get_template("page.html")
    return template.render(
        lang=lang,
        say=say,
        subject=subject,
        scores=subject.scores,
        info=subject.info,
        names=subject.names,
        data=data,
        verdict=verdict(subject, say),
        review_points=review_points(subject.rows),
        terms=class_terms(subject),
        mistakes=worst_mistakes(subject),
        version=__version__,
        plotly=Markup(get_plotlyjs()),
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("gallae.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["static"] = _static
    environment.filters |= {
        "embed": embed,
        "percent": percent,
        "quoted": quoted,
        "shorten": shorten,
        "whole": "{:,}".format,
    }
    return environment


def _static(name: str) -> Markup:
    return Markup(files("gallae.report").joinpath("static", name).read_text("utf-8"))
