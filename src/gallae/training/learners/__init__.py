"""The ways to score a text. Each gives held-out scores, and then its part of the model."""
