"""Run code in a new Python process, with temporary caches and with limits."""
