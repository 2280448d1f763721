"""Splits, metrics and curves."""
