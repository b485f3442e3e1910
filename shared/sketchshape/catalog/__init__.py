"""Entries in a store: their format and its migrations, the log, the trash, and a view of them in SQLite."""
