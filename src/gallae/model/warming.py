"""Doing a model's slow first-time work before anyone waits for it."""

from gallae.model.answers import answer_columns
from gallae.model.model import Model, parts_of


def warm(model: Model) -> None:
    """Load or compile its kernels, build its tables, and start its analyser and encoder."""
    texts = ["The parcel hasn't come. Where is it? 🙂", ""]
    # Korean would make any model that reads lemmas start Kiwi, which takes 500 MB.
    if parts_of(model).about["kiwi"]:
        texts.append("택배가 아직 안 왔어요.")
    answer_columns(model, texts, explain=True)
    model.classify(texts[:1])
