"""Tables, folders and corpora in and out; the model archive."""

from gallae.runtime.old_paths import restore_old_modules

restore_old_modules(__name__)
