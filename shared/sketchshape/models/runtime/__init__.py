"""Running any torch network on arrays, on whichever device there is."""
