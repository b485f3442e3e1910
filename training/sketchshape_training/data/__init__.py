"""Readers for the public data sets and for a user's own, and what is derived from them."""
