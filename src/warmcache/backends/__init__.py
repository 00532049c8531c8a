"""Detect the compiles of each framework. Only this package uses the frameworks' internals."""
