"""Lending the terminal to a command."""
