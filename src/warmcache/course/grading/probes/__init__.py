"""Hooks that give the grader more information than `watch()` collects."""
