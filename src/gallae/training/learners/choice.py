"""The one place that decides what kind of training a run is, and which learners take part."""

from gallae.evaluation.labels import Labels
from gallae.training.dataset import Dataset
from gallae.training.learners.base import Learner
from gallae.training.learners.method_plan import MethodPlan, plan_method
from gallae.training.learners.ngrams import NgramLearner
from gallae.training.options import Options
from gallae.training.recipe import Profile, Recipe, choose_recipe


def choose_plan(
    profile: Profile, options: Options, labels: Labels | None = None
) -> Recipe | MethodPlan:
    """The default recipe or a named method. Without ``labels``, what names them goes unchecked."""
    if options.method == "auto":
        return choose_recipe(profile, options)
    return plan_method(options.method, options.settings, profile, labels)


def choose_learners(dataset: Dataset, options: Options, plan: Recipe | MethodPlan) -> list[Learner]:
    """A learner's module is imported only if it takes part, since some are slow to load."""
    learners: list[Learner] = []
    if isinstance(plan, Recipe):
        learners.append(NgramLearner(plan))
    else:
        from gallae.training.learners.method import MethodLearner

        learners.append(MethodLearner(plan, options.seed))
    if options.encoder is not None:
        from gallae.training.learners.encoder import EncoderLearner

        learners.append(EncoderLearner(options.encoder, options.seed))
    return learners
