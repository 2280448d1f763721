"""``gallae info``."""

from pathlib import Path
from typing import Any

from gallae.cli.app import JsonFlag, new_app
from gallae.cli.console import say, say_json, say_table
from gallae.cli.scores import say_headline, say_thresholds
from gallae.cli.training_flags import ModelFile
from gallae.model.model import from_archive
from gallae.model.storage import read_model_archive

app = new_app()


@app.command()
def info(model_file: ModelFile, as_json: JsonFlag = False) -> None:
    """Describe a saved model."""
    archive = read_model_archive(model_file)
    size = Path(model_file).stat().st_size
    facts = from_archive(archive).info()
    facts |= {"format": archive.version, "fingerprint": archive.fingerprint, "bytes": size}
    if as_json:
        say_json(facts)
        return
    version = f"format {archive.version}, fingerprint {archive.fingerprint}"
    say(f"{model_file}: {size / 1e6:.1f} MB, {version}")
    say(f"Trained by gallae {facts['gallae']} on {facts['rows']:,} rows.")
    kind = "Labels, several a row" if facts["multi_label"] else "Labels"
    say(f"{kind}: {_words(facts['labels'])}")
    options = dict(facts["options"], kiwi=facts["kiwi"], user_words=facts["user_words"])
    options |= options.pop("settings") | {"label_map": len(options["label_map"])}
    for title, values in (("Columns", facts["columns"]), ("Settings", options)):
        if pairs := [f"{name} {_words(value)}" for name, value in values.items() if value]:
            say(f"{title}: {'; '.join(pairs)}")
    say_thresholds(facts)
    say()
    say_table(["view", "terms"], [[view["name"], view.get("terms")] for view in facts["views"]])
    say()
    learners = [[each["name"], each["macro_f1"], each["share"]] for each in facts["learners"]]
    say_table(["learner", "macro-F1 alone", "share of the blend"], learners)
    say(f"\nValidated on {facts['split']} ({facts['validation']['rows']:,} rows)\n")
    say_headline(facts["validation"])


def _words(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
