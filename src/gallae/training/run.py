"""One training run in memory, from a prepared data set to a validated model."""

from gallae.training.dataset import Dataset
from gallae.training.deciding import positive_number
from gallae.training.finishing import TrainingRun, finish
from gallae.training.folds import choose_split
from gallae.training.learners import Progress, silent
from gallae.training.ngram_learners import fit_ngram_learners
from gallae.training.options import Options
from gallae.training.recipe import Profile, choose_recipe
from gallae.training.view_counts import count_views


def run_training(dataset: Dataset, options: Options, progress: Progress = silent) -> TrainingRun:
    positive_number(options, dataset.labels)  # a misspelt label is refused before the long work
    profile = Profile.of(dataset.batch.normalized(), len(dataset.labels))
    recipe = choose_recipe(profile, options) if options.method == "auto" else None
    split = choose_split(dataset, options, recipe.folds if recipe else 5)
    fitted = []
    if options.encoder is not None:
        from gallae.training.encoder_learners import fit_encoder_learners

        fitted.append(fit_encoder_learners(dataset, split, options, progress))
    if recipe is None:
        from gallae.training.methods import fit_method

        fitted.insert(0, fit_method(dataset, split, options, progress))
    else:
        counted = count_views(dataset, recipe, progress)
        fitted.insert(0, fit_ngram_learners(dataset, counted, recipe, split, progress))
        del counted
    progress("Blending and validating")
    return finish(dataset, split, fitted, options)
