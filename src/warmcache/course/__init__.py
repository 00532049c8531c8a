"""The course. It imports the tool, and the tool never imports it."""
