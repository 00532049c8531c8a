"""Show a class's progress, from each learner's attempts. docs/classroom.md is the manual."""
