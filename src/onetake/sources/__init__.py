"""Folders and tables, read into items and rows."""
