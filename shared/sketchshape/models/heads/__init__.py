"""What makes a backbone's descriptors into the vectors that are stored and compared."""
