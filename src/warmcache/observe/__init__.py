"""Frameworks -> events. The only code that touches their internals."""
