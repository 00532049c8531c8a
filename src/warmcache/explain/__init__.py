"""Events -> findings: the cause, the place and the fix."""
