"""The code that run.py needs before the course is installed. It uses only the standard library."""
