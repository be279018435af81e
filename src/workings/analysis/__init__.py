"""Static analysis: what a program's text shows without running it."""
