"""The one place that decides what kind of training a run is, and which learners take part."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from gallae.evaluation.labels import Labels
from gallae.training.dataset import Dataset
from gallae.training.learners.base import Learner
from gallae.training.learners.method_plan import MethodPlan, plan_method
from gallae.training.learners.ngrams import NgramLearner
from gallae.training.options import Options
from gallae.training.recipe import Profile, Recipe, choose_recipe

if TYPE_CHECKING:
    from gallae.training.pseudo_labels import PseudoLabels


def choose_plan(
    profile: Profile, options: Options, labels: Labels | None = None
) -> Recipe | MethodPlan:
    """The default recipe or a named method. Without ``labels``, what names them goes unchecked."""
    if options.method == "auto":
        return choose_recipe(profile, options)
    return plan_method(options.method, options.settings, profile, labels)


def choose_learners(
    dataset: Dataset,
    options: Options,
    plan: Recipe | MethodPlan,
    pseudo_labels: "PseudoLabels | None" = None,
) -> list[Learner]:
    """A learner's module is imported only if it takes part, since some are slow to load."""
    learners = [_main_learner(plan, options.seed)]
    if isinstance(plan, Recipe) and plan.counted is not None:
        from gallae.training.learners.frequencies import FrequencyLearner

        learners.append(FrequencyLearner(plan.counted, plan))
    if isinstance(plan, Recipe) and plan.word_vectors:
        from gallae.training.learners.class_names import NameLearner
        from gallae.training.learners.word_vectors import WordVectorLearner

        learners.append(WordVectorLearner())
        learners.append(NameLearner())
        if pseudo_labels is not None:
            from gallae.training.learners.pseudo_labels import PseudoLabelLearner

            learners.append(PseudoLabelLearner(pseudo_labels))
    if isinstance(plan, Recipe) and dataset.labels.toned:
        from gallae.training.learners.tones import ToneLearner

        learners.append(ToneLearner(plan))
    if options.encoder is not None:
        from gallae.training.learners.encoder import EncoderLearner

        learners.append(EncoderLearner.named(options.encoder, dataset, options.seed))
    for level in (level for level in dataset.above if len(level.labels) > 1):
        from gallae.training.learners.parents import ParentLearner

        inner = _main_learner(choose_plan(level.profile, options), options.seed)
        learners.append(ParentLearner(level, inner))
    if dataset.batch.columns:
        from gallae.training.learners.columns import ColumnLearner

        learners.append(ColumnLearner(options.mask))
    return learners


def early_work(dataset: Dataset, plan: Recipe | MethodPlan) -> list[Callable[[], object]]:
    """What the later learners need and keep, and can be worked out while the first is fitted."""
    if not (isinstance(plan, Recipe) and plan.word_vectors):
        return []
    from gallae.training.learners.word_vectors import pooled_rows

    return [partial(pooled_rows, dataset)]


def _main_learner(plan: Recipe | MethodPlan, seed: int) -> Learner:
    if isinstance(plan, Recipe):
        return NgramLearner(plan)
    from gallae.training.learners.method import MethodLearner

    return MethodLearner(plan, seed)
