"""Engineering drawings composed by a program, with every mark labelled, for the page reader to learn from."""
