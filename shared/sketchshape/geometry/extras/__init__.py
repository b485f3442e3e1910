"""What is in a file, but is not its model."""
