"""Follow child processes, and collect their captures."""
