"""Telling a person: on attached terminals, and at the `[notify]` targets."""
