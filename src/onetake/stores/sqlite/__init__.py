"""The embedded store: SQLite in a folder."""
