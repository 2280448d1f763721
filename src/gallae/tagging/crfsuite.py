"""A CRF's weights from CRFsuite's L-BFGS trainer, with L1 and L2 penalties."""

import sys
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pycrfsuite

from gallae.tagging.method import Lesson, Settings


def run_crfsuite(
    features: np.ndarray,
    states: np.ndarray,
    transitions: np.ndarray,
    lesson: Lesson,
    settings: Settings,
) -> np.ndarray:
    """Add the learnt scores to ``transitions``, and give ``weights[features, states]``."""
    limit = settings["iterations"]

    class Trainer(pycrfsuite.Trainer):
        def message(self, message: str) -> None:
            if self.logparser.feed(message) == "iteration":
                step = self.logparser.last_iteration
                if step["num"] % 10 == 0:
                    lesson.progress(f"Iteration {step['num']} of {limit}: loss {step['loss']:,.1f}")

    trainer = Trainer(
        "lbfgs",
        {
            "c1": settings["c1"],
            "c2": settings["c2"],
            "max_iterations": limit,
            "feature.possible_transitions": True,
        },
    )
    # Features and states are named by number. The empty name is that of feature -1, which is none.
    count = features.max() + 1
    names = np.array([*(b"%d" % number for number in range(count)), b""], object)
    for start, end in pairwise(lesson.batch.offsets.tolist()):
        rows = names[features[:, start:end].T].tolist()
        trainer.append([list(filter(None, row)) for row in rows], list(map(str, states[start:end])))
    with TemporaryDirectory() as folder:
        path = Path(folder, "weights")
        # CRFsuite opens files by a narrow name, which on Windows is in the ANSI code page.
        trainer.train(str(path).encode("mbcs") if sys.platform == "win32" else bytes(path))
        model = path.read_bytes()
    reader = pycrfsuite.Tagger()
    with reader.open_inmemory(model):
        dump = reader.info()

    weights = np.zeros((count, len(transitions) - 1), np.float32)
    for table, entries in ((weights, dump.state_features), (transitions, dump.transitions)):
        for (source, state), value in entries.items():
            table[int(source), int(state)] += value
    return weights
