"""Finding entries by their vectors. An index is derived from a catalog, and can always be built again."""
