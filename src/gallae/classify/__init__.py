"""Naive Bayes, nearest neighbours, linear models, blending and decision rules, on arrays."""
