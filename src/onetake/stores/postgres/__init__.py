"""The store for many machines: a schema on a PostgreSQL server."""
