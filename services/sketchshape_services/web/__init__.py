"""The web page and its HTTP routes, over any library."""
