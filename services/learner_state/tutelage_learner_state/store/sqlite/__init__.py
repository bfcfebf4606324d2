"""The SQLite store: one file, and no server."""
