"""The long-lived process: runs, schedules, the inbox, budgets and alerts."""
