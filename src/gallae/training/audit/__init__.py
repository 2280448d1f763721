"""Finding faults in training data."""
