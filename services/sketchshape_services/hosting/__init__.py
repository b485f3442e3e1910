"""A service's libraries: which there are, and what a replica keeps of each."""
