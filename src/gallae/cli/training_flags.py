"""The flags of the commands that train, declared once, in groups for ``with_flags``.

A flag's name here is its keyword in ``Job.of``, which sorts it into the reading or the options.
"""

from typing import Any

from gallae.cli.inputs import DATES, LABELS, OVERWRITE, RUNNING, TEXTS, flag, switch
from gallae.runtime.messages import Message

LEARNING = {
    "effort": flag(
        str, "--effort", "fast|normal|best", Message("How hard to try. Default: normal.")
    ),
    "method": flag(
        str, "--method", "auto|nb|knn|svm|logistic|nbsvm", Message("Default: auto, a blend.")
    ),
    "settings": flag(
        list[str], "--set", "KEY=VALUE", Message("A setting of the method, such as k=7.")
    ),
    "encoder": flag(
        str, "--encoder", "NAME", Message("Add a sentence encoder: auto, a name or a folder.")
    ),
    "like": flag(str, "--like", "MODEL", Message("Reuse this model's settings and columns.")),
    "seed": flag(int, "--seed", "N", Message("Seed of every random choice. Default: 0.")),
    "memory": flag(str, "--memory", "LIMIT", Message("The most memory to use, such as 2GB.")),
}
KNOWLEDGE = {
    "classes": flag(
        str,
        "--classes",
        "FILE",
        Message("A table of class names, with descriptions if you have them."),
    ),
    "use": flag(
        list[str],
        "--use",
        "COL",
        Message("Also learn from this column of categories, numbers or dates. Repeatable."),
    ),
    "unlabelled": flag(
        list[str], "--unlabelled", "DATA", Message("More texts, without labels, to learn from.")
    ),
    "weight": flag(str, "--weight", "COL", Message("The column of the rows' weights.")),
    "label_map": flag(str, "--label-map", "FILE", Message("A table of old and new labels.")),
    "user_words": flag(str, "--user-words", "FILE", Message("A Korean user dictionary.")),
    "mask": flag(
        bool,
        "--mask/--no-mask",
        None,
        Message("Hide personal details in models and reports (the default), or keep them."),
    ),
}
VALIDATION = DATES | {
    "validation": flag(
        str, "--validation", "holdout|kfold|loo", Message("Default: by the data's size.")
    ),
    "folds": flag(int, "--folds", "N", Message("The number of folds.")),
    "group": flag(str, "--group", "COL", Message("Keep rows that share this value in one fold.")),
    "time": flag(str, "--time", "COL", Message("Validate on the latest rows by this column.")),
}
DECISION = {
    "rules": flag(
        str,
        "--rules",
        "FILE",
        Message("A table of phrases or /patterns/, and the label each forces."),
    ),
    "costs": flag(
        str,
        "--costs",
        "FILE",
        Message("A table of true label, predicted label and what that costs."),
    ),
    "order": flag(str, "--order", "A,B,C", Message("The labels of a scale, the lowest first.")),
    "positive": flag(str, "--positive", "LABEL", Message("The label that gets a threshold.")),
    "min_precision": flag(
        float, "--min-precision", "X", Message("The precision that it must reach.")
    ),
    "min_recall": flag(float, "--min-recall", "X", Message("The recall that it must reach.")),
    "beta": flag(float, "--beta", "X", Message("The β of the F-score; above 1 favours recall.")),
    "threshold": flag(
        float, "--threshold", "X", Message("The probability from which it is chosen.")
    ),
    "auto_accuracy": flag(
        float,
        "--auto-accuracy",
        "X",
        Message("Mark rows for review until the rest are this accurate."),
    ),
    "min_confidence": flag(
        float, "--min-confidence", "P", Message("Mark for review any row under this confidence.")
    ),
}
REPORT = {
    "report": flag(str, "--report", "FILE.html", Message("Write a report.")),
    "no_examples": switch("--no-examples", Message("Leave users' texts out of the report.")),
}
TEST = OVERWRITE | {
    "test": flag(str, "--test", "DATA", Message("Also score the model on these rows.")),
    "held_out": flag(
        str, "--held-out", "FILE", Message("Write each validated row's held-out prediction.")
    ),
}
LLM = {
    "llm": flag(
        str,
        "--llm",
        "URL",
        Message("Send some masked texts to the language model at this address."),
    ),
    "llm_model": flag(str, "--llm-model", "NAME", Message("The language model's name there.")),
    "llm_rows": flag(
        int, "--llm-rows", "N", Message("The most rows to ask it about. Default: 500.")
    ),
}
CLUSTER = {
    "cluster": flag(
        str, "--cluster", "ADDRESS|local", Message("Run on this Dask scheduler, or start one.")
    )
}

#: All that shapes a model, and how its table is read.
TRAINING = TEXTS | LABELS | KNOWLEDGE | LEARNING | VALIDATION | DECISION | RUNNING


def only(*names: str) -> dict[str, Any]:
    return {name: TRAINING[name] for name in names}


def without(*names: str) -> dict[str, Any]:
    return {name: each for name, each in TRAINING.items() if name not in names}
