"""The wire format of the public API, as both of its ends use it."""
