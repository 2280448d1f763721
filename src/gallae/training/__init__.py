"""The recipe from texts to a model; search; data audit."""
