"""Schedules: claiming slots, checks, triggers, and pausing what keeps failing."""
