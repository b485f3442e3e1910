"""What any part may need of the machine: whole files, threads, other processes, and checked JSON and arrays."""
