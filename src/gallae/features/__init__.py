"""N-gram counting, vocabularies and term weighting."""
