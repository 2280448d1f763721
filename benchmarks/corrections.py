"""What correcting a model's predictions gains, and how honest the validated score stays.

A model of 300 random rows labels 2,000 more, of which 400 are read. Their true labels stand in for
a person's. Each model is then tested on the set's test file.
"""

import argparse
import os
import tempfile
import warnings
from pathlib import Path

import polars

import gallae

FIRST, NEW, READ = 300, 2000, 400


def table(folder: Path, part: str) -> polars.DataFrame:
    rows = gallae.read_documents(folder / f"{part}*")
    return polars.DataFrame({"text": rows.texts, "label": rows.labels})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", default="ynat")
    parser.add_argument("--effort", default="fast")
    given = parser.parse_args()
    warnings.simplefilter("ignore", gallae.GallaeWarning)
    folder = Path(os.environ["GALLAE_DATA"], given.set)
    rows, test = table(folder, "train").sample(FIRST + NEW, seed=0), table(folder, "test")
    first, new = rows[:FIRST], rows[FIRST:]
    old = gallae.train(first, effort=given.effort)
    guessed = gallae.predict(old, new.drop("label"))
    read = polars.int_range(NEW) < READ
    corrected = guessed.with_columns(
        predicted=polars.when(read).then(new["label"]).otherwise("predicted")
    )
    sheets = {"corrected": corrected, "corrected and checked": corrected.with_columns(checked=read)}
    models = {"first": old}
    with tempfile.TemporaryDirectory() as scratch:
        first.write_csv(Path(scratch, "1.csv"))
        for name, sheet in sheets.items():
            sheet.write_csv(Path(scratch, "2.csv"))
            models[name] = gallae.train(Path(scratch, "*.csv"), like=old)
    print("| model | rows | validated accuracy | test accuracy |\n| --- | --- | --- | --- |")
    for name, model in models.items():
        scores = model.validation["accuracy"], gallae.evaluate(model, test)["accuracy"]
        print(f"| {name} | {model.info()['rows']} | {scores[0]:.1%} | {scores[1]:.1%} |")


if __name__ == "__main__":
    main()
