"""From a query to hits: probe, shortlist, rank and refine. Also duplicates, and what contains a part."""
