"""Measures clai as its users meet it. Run `make bench`."""
