"""Lesson 13: programs that the learner diagnoses without help."""
