"""The one place where a command meets an entry."""
