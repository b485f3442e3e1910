"""The whole service on one machine, with the servers that it needs."""
