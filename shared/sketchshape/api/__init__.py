"""Plain data: what a caller asks, commands, gets back and can get wrong. It imports nothing else of ours."""
