"""Retrieval metrics, measured through the library's own search."""
