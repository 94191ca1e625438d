"""What a workspace has: agents, tasks, runs, schedules, memories and artifacts."""
