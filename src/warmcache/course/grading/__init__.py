"""Grade an answer to an exercise, and produce a verdict."""
