"""The command `warmcache run`."""
