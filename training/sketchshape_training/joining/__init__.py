"""Making one model of two: a kind model says what a thing is, and an outline network how it looks."""
