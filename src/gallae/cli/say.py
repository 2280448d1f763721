"""The answer to ``gallae predict --say``."""

from gallae.cli.console import say, say_json, say_table
from gallae.model.answers import answer_columns, excerpt
from gallae.model.model import Model


def say_answer(
    model: Model, text: str, top_k: int | None = None, explain: bool = False, as_json: bool = False
) -> None:
    columns = answer_columns(model, [text], top_k=top_k, explain=explain, flat=False)
    row = {name: values[0] for name, values in columns.items()}
    if as_json:
        say_json({"text": text} | row)
        return
    label = (
        (", ".join(map(str, row["predicted"])) or "(no label)")
        if model.multilabel
        else row["predicted"]
    )
    review = ", needs review" if row["needs_review"] else ""
    say(f"{label} (confidence {row['confidence']:.3f}{review})")
    if ranks := range(1, min(top_k or 0, len(model.labels)) + 1):
        say()
        say_table(
            ["label", "probability"],
            [[str(row[f"label_{n}"]), row[f"probability_{n}"]] for n in ranks],
        )
    for found in (
        (row["explanation"] if model.multilabel else [row["explanation"]]) if explain else []
    ):
        say()
        if found["neighbors"]:
            near = [
                [str(n["label"]), n["distance"], n["vote"], excerpt(n["text"])]
                for n in found["neighbors"]
            ]
            say_table(["neighbour's label", "distance", "vote", "text"], near)
            continue
        parts = [
            [
                excerpt(p["text"]) if p["source"] == "word" else f"({p['source']})",
                p["start"],
                p["end"],
                p["share"],
            ]
            for p in found["parts"]
        ]
        ends = [["(bias)", None, None, found["bias"]], ["(score)", None, None, found["score"]]]
        say_table([f"evidence for {found['label']}", "start", "end", "share"], parts + ends)
