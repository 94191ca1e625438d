"""What a workspace has: agents, tasks, runs, schedules and files."""
