"""What a release promises, as data. test_release.py compares today's gallae with it.

To record a release, run this file with that release installed: ``python recording.py FOLDER``.
A recorded folder is never written again.
"""

import contextlib
import gzip
import inspect
import io
import json
import pickle
import shutil
import sys
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

import numpy as np
import typer
from sklearn.pipeline import make_pipeline

import gallae
from gallae.cli.main import COMMANDS, main

EXAMPLES = Path(__file__).parents[2] / "examples"
METHODS = ("nb", "knn", "svm", "logistic", "nbsvm")
#: Commands whose module has another name.
MODULES = {"app": "workbench"}

#: Commands whose every value must stay: they only count, or they read a saved model.
FIXED = [
    "predict ko.gallae new_ko.csv --top-k 2",
    "predict nb.gallae new_ko.csv --top-k 2",
    "predict ko.gallae --say 택배가_아직_안_왔어요 --explain",
    "predict knn.gallae --say 택배가_아직_안_왔어요 --explain",
    "keywords new_en.csv --top 3",
    "vectorize new_en.csv -o terms.npz",
]
#: Commands whose keys and types must stay, while their values may improve.
SHAPED = [
    "train small.csv -o new.gallae --test rest.csv --positive 배송 --threshold 0.4",
    "train small.csv -o new.gallae --method svm --stream",
    "tune small.csv -o tuned.gallae --method nb --trials 2",
    "info ko.gallae",
    "evaluate ko.gallae rest.csv",
    "compare nb.gallae ko.gallae rest.csv",
    "audit small.csv",
    "analyze --say Mary_flew_to_Seoul_on_Monday.",
    "tagger train pos_train.txt -o pos.gallae --method hmm",
    "tagger evaluate pos.gallae pos_test.txt",
    "grammar train treebank.ptb -o grammar.gallae",
    "grammar evaluate grammar.gallae treebank.ptb",
    "parse I_saw_the_man",
]


def signatures():
    """The parameters of every public function and method, and the members of every class."""

    def parameters(function):
        return [
            [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
            for each in inspect.signature(function).parameters.values()
        ]

    found = {}
    for name in gallae.__all__:
        value = getattr(gallae, name)
        if inspect.isclass(value):
            for member, own in inspect.getmembers(value):
                if not member.startswith("_"):
                    mine = inspect.isfunction(own) and own.__module__.startswith("gallae")
                    found[f"{name}.{member}"] = parameters(own) if mine else []
        # A Model and a Grammar are made by functions, from parts that are not public.
        plain = name in ("Model", "Grammar", "GallaeError", "GallaeWarning")
        found[name] = [] if plain else parameters(value)
    return found


def flags():
    """For each command, each flag's default and whether it repeats, and its arguments in order."""
    found = {}

    def add(name, command):
        found[name] = {}
        for place, each in enumerate(command.params):
            is_flag = each.param_type_name == "option"
            for word in [*each.opts, *each.secondary_opts] if is_flag else [f"argument {place}"]:
                found[name][word] = [repr(each.default), each.multiple or each.nargs == -1]
        for word, inner in getattr(command, "commands", {}).items():
            add(f"{name} {word}", inner)

    for name in COMMANDS:
        module = import_module(f"gallae.cli.{MODULES.get(name, name)}")
        add(name, typer.main.get_command(module.app))
    return found


def lay_out(folder, release):
    """The examples, the release's models, and a split of the Korean example."""
    shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True)
    header, *lines = (EXAMPLES / "support_ko.csv").read_text("utf-8-sig").splitlines()
    for name, part in (("small", lines[:70]), ("rest", lines[70:110])):
        Path(folder, f"{name}.csv").write_text("\n".join([header, *part]), "utf-8")
    for model in release.glob("*.gallae"):
        shutil.copy(model, folder)


def printed(command):
    """The JSON values that a command prints. In its words, _ between letters is a space."""
    words = [word if "." in word[:-1] else word.replace("_", " ") for word in command.split()]
    with contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            main([*words, "--json"])
        except SystemExit as stop:
            assert not stop.code, command
    return list(map(json.loads, output.getvalue().splitlines()))


def texts_of(name):
    return gallae.read_documents(EXAMPLES / name, labelled=False).texts


def estimators():
    words, classifier = gallae.Vectorizer, gallae.TextClassifier
    counts = words("stem", stop_words="english", weighting=None)
    return {
        "knn": make_pipeline(words(), gallae.KNN()),
        "scaled": make_pipeline(words(), gallae.KNN(metric="manhattan", scaling="minmax")),
        "bayes": make_pipeline(counts, gallae.TermWeighting("bm25"), gallae.NaiveBayes()),
        "linear": make_pipeline(words("char"), gallae.LinearClassifier("logistic")),
        "default": classifier(),
        "text_knn": classifier(method="knn"),
        "text_nb": classifier(method="nb"),
    }


def fitted_estimators():
    rows = gallae.read_documents(EXAMPLES / "support_en.csv")
    fitted = {name: x.fit(rows.texts[:45], rows.labels[:45]) for name, x in estimators().items()}
    return fitted | {"model": fitted["text_nb"].model_}


def chances(estimator):
    return np.round(estimator.predict_proba(texts_of("new_en.csv")), 6).tolist()


def method_answers(method):
    rows = gallae.read_documents(EXAMPLES / "support_ko.csv")
    model = gallae.train(rows.texts, rows.labels, method=method)
    return [[x.label, round(x.confidence, 3)] for x in model.classify(texts_of("new_ko.csv"))]


def record(release):
    release.mkdir()
    facts = {"signatures": signatures(), "flags": flags(), "pickles": {}}
    facts["methods"] = {method: method_answers(method) for method in METHODS}
    for name, estimator in fitted_estimators().items():
        facts["pickles"][name] = chances(estimator)
        (release / f"{name}.pickle.gz").write_bytes(gzip.compress(pickle.dumps(estimator), mtime=0))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        lay_out(folder, release)
        for name, method in {"ko": "auto", "nb": "nb", "knn": "knn"}.items():
            printed(f"train small.csv -o {name}.gallae --method {method}")
            shutil.copy(f"{name}.gallae", release)
        facts["printed"] = {command: printed(command) for command in FIXED + SHAPED}
    for name, value in facts.items():
        lines = (f"{json.dumps(k, ensure_ascii=False)}: {json.dumps(x)}" for k, x in value.items())
        (release / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    record(Path(sys.argv[1]).resolve())
