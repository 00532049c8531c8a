"""The parts of the course that run inside a notebook's kernel."""
