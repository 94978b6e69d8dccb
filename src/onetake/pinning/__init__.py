"""Digests of the code that a function or a command runs, so that an edit to it can be refused."""
