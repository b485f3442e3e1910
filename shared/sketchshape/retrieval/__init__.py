"""Searching: from a query to a probe, to candidates, to a ranking, and perhaps a second look."""
