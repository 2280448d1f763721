"""scikit-learn's protocol over gallae's array code."""

from gallae.runtime.old_paths import restore_old_paths

# A pickle names its estimator before that estimator's parts, so this runs in time.
restore_old_paths()
