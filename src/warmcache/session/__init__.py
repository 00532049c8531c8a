"""Run a watch, follow its child processes, and compare it with earlier runs."""
