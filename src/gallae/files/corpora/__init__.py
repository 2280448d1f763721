"""Tagged corpora: CoNLL-U, columns and slashes."""
