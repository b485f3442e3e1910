"""Finding damage in a library, and mending it."""
