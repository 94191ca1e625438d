"""Adapters for model APIs."""
