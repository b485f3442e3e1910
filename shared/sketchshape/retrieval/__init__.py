"""Indexing, searching and re-ranking."""
