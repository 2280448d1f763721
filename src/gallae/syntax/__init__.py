"""Grammars, parsers and trees."""
