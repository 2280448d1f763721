"""Taggers that are neural networks. They need the ``neural`` extra."""

from gallae.runtime.old_paths import restore_old_modules

restore_old_modules(__name__)
