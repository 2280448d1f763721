"""The verbs of the Python interface, which join training, testing and the report."""
