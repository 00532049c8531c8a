"""The commands `warmcache run` and `warmcache verify`."""
