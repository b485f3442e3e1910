"""The ways of comparing a query with a shape: by kind, by look, by colour, and any that a model adds."""
