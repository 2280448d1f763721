"""Looking at texts that have no labels: their groups, what to label next, and shares over time."""
