"""``gallae.trend`` on test files resampled to other class shares, beside QuaPy's methods.

    GALLAE_DATA=FOLDER python benchmarks/trend.py [--sets ynat mr] [--rows 300 3000] [--no-peers]

Each month is 500 test rows, with shares drawn evenly from all that are possible. QuaPy's methods
get the same model's probabilities, and its held-out probabilities to learn from. The error is the
share of rows that would have to change class for the estimate to be right.
"""

import argparse
import warnings

import numpy as np
from no_labels import SETS, rows_of
from sklearn.base import BaseEstimator

import gallae
from gallae.model.model import classifier_of

MONTH = 500


class Answers(BaseEstimator):
    """A classifier whose input is already the probabilities."""

    def __init__(self, classes):
        self.classes, self.classes_ = classes, np.arange(classes)

    def fit(self, probabilities, labels):
        return self

    def predict_proba(self, probabilities):
        return probabilities

    def predict(self, probabilities):
        return probabilities.argmax(axis=1)


def peers(model):
    from quapy.method.aggregative import ACC, EMQ, PACC, KDEyML

    sample, size = classifier_of(model).sample, len(model.labels)
    chances = sample.probabilities.astype(float) + 1e-9
    chances, truth = chances / chances.sum(axis=1, keepdims=True), sample.truth.astype(int)
    held = {"fit_classifier": False, "val_split": (chances, truth)}
    methods = {
        "ACC": ACC(Answers(size), **held),
        "PACC": PACC(Answers(size), **held),
        "EMQ": EMQ(Answers(size), fit_classifier=False),
        "KDEy": KDEyML(Answers(size), **held),
    }
    if size > 30:
        # Their solvers slow down sharply with the number of classes.
        methods = {"EMQ": methods["EMQ"]}
    for method in methods.values():
        method.fit(chances, truth)
    # The sample keeps more of the rare classes, so EMQ is told the real training shares.
    methods["EMQ"].train_prevalence = sample.support / sample.support.sum()
    return methods


def measure(name, rows, asked):
    model, random = gallae.train(*rows_of(name, "train", rows)), np.random.default_rng(0)
    pairs = [x for x in zip(*rows_of(name, "test"), strict=True) if x[1] in model.labels]
    texts, truth = [x[0] for x in pairs], np.array([model.labels.index(x[1]) for x in pairs])
    size, months = len(model.labels), []
    for _ in range(asked.months):
        weights = random.dirichlet(np.ones(size))[truth] / np.bincount(truth)[truth]
        months.append(random.choice(len(texts), MONTH, p=weights / weights.sum()))
    dates = [f"{2001 + n // 12}-{n % 12 + 1:02}-01" for n in range(len(months))]
    found = gallae.trend(model, [texts[n] for n in np.concatenate(months)], np.repeat(dates, MONTH))
    true = np.array([np.bincount(truth[month], minlength=size) / MONTH for month in months])
    shares = {"gallae": found.grid("share"), "count": np.divide(found.grid("predicted"), MONTH)}
    if asked.peers:
        chances = model.predict_proba(texts)
        for method, peer in peers(model).items():
            shares[method] = [peer.predict(chances[month]) for month in months]
    figures = {x: 50 * np.abs(own - true).sum(axis=1).mean() for x, own in shares.items()}
    figures["intervals hold"] = 100 * np.mean(
        (found.grid("low") <= true) & (true <= found.grid("high"))
    )
    figures["months called drifted"] = 100 * len(found.drifted) / len(months)
    print(f"{name:10} {rows:6,}", ", ".join(f"{x} {y:.1f}" for x, y in figures.items()), flush=True)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--rows", nargs="+", type=int, default=[300, 3000], help="training rows")
    parser.add_argument("--months", type=int, default=20)
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    asked = parser.parse_args()
    warnings.simplefilter("ignore")
    results = [measure(name, rows, asked) for rows in asked.rows for name in asked.sets]
    print("Means, each beside gallae's error on the same runs:")
    for name in dict.fromkeys(name for figures in results for name in figures):
        runs = [(figures[name], figures["gallae"]) for figures in results if name in figures]
        print("  {}: {:.1f} ({:.1f})".format(name, *np.mean(runs, axis=0)))


if __name__ == "__main__":
    main()
