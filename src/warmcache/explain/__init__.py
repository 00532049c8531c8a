"""Turn events into findings, each with a cause, a place and a fix."""
