"""Pages: the look that they all share, and the self-contained reports."""
