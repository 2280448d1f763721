"""The fitted classifier: predict, explain, save and load."""
