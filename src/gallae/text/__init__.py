"""Normalisation, sentences, tokens and stems."""
