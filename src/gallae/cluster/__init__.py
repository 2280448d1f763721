"""Prediction, training and search on a Dask cluster."""
