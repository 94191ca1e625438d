"""Coding CLIs as providers: one lifecycle, and a driver for each way of talking to a CLI."""
