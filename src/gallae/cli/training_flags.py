"""The flags that the commands which train or report have in common."""

from typing import Annotated

from typer import Argument, Option

ModelFile = Annotated[str, Argument(metavar="MODEL", help="A file that gallae train saved.")]
Output = Annotated[
    str | None, Option("-o", "--output", metavar="MODEL", help="Default: DATA's name with .gallae.")
]
Test = Annotated[
    str | None, Option("--test", metavar="DATA", help="Also score the model on these rows.")
]
Effort = Annotated[
    str | None, Option("--effort", metavar="fast|normal|best", help="Default: normal.")
]
Method = Annotated[
    str | None,
    Option("--method", metavar="auto|nb|knn|svm|logistic|nbsvm", help="Default: auto, a blend."),
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A setting of the method, such as k=7."),
]
TrainingSeed = Annotated[
    int | None, Option("--seed", metavar="N", help="Seed of every random choice. Default: 0.")
]
Validation = Annotated[
    str | None,
    Option("--validation", metavar="holdout|kfold|loo", help="Default: by the data's size."),
]
Folds = Annotated[int | None, Option("--folds", metavar="N", help="The number of folds.")]
Group = Annotated[
    str | None,
    Option("--group", metavar="COL", help="Keep rows that share this value in one fold."),
]
Time = Annotated[
    str | None, Option("--time", metavar="COL", help="Validate on the latest rows by this column.")
]
Positive = Annotated[
    str | None, Option("--positive", metavar="LABEL", help="The label that gets a threshold.")
]
MinPrecision = Annotated[
    float | None, Option("--min-precision", metavar="X", help="The precision that it must reach.")
]
MinRecall = Annotated[
    float | None, Option("--min-recall", metavar="X", help="The recall that it must reach.")
]
Beta = Annotated[
    float | None,
    Option("--beta", metavar="X", help="The β of the F-score; above 1 favours recall."),
]
Threshold = Annotated[
    float | None,
    Option("--threshold", metavar="X", help="The probability from which it is chosen."),
]
AutoAccuracy = Annotated[
    float | None,
    Option(
        "--auto-accuracy",
        metavar="X",
        help="Mark rows for review until the rest are this accurate.",
    ),
]
LabelMap = Annotated[
    str | None, Option("--label-map", metavar="FILE", help="A table of old and new labels.")
]
UserWords = Annotated[
    str | None, Option("--user-words", metavar="FILE", help="A Korean user dictionary.")
]
Encoder = Annotated[
    str | None,
    Option("--encoder", metavar="NAME", help="Add a sentence encoder, by name or folder."),
]
Like = Annotated[str | None, Option("--like", metavar="MODEL", help="Reuse this model's settings.")]
Report = Annotated[str | None, Option("--report", metavar="FILE.html", help="Write a report.")]
Mask = Annotated[
    bool | None,
    Option("--mask/--no-mask", help="Hide phone, card and resident numbers and e-mail addresses."),
]
NoExamples = Annotated[bool, Option("--no-examples", help="Leave users' texts out of the report.")]
Stream = Annotated[bool, Option("--stream", help="Read the files in parts, to save memory.")]
Memory = Annotated[
    str | None, Option("--memory", metavar="LIMIT", help="The most memory to use, such as 2GB.")
]
Cluster = Annotated[
    str | None,
    Option("--cluster", metavar="ADDRESS|local", help="Run on this Dask scheduler, or start one."),
]
