"""Every verb, once: read, check, run, write."""
