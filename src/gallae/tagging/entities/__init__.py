"""Named entities, by lists, by patterns and by trained taggers."""
