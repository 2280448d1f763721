"""Training a shard at a time, from a temporary folder or on the workers of a cluster."""
