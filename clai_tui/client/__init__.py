"""Connects to the runtime and folds its events into view state."""
