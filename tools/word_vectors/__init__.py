"""The parts of build_word_vectors.py."""
