"""What an agent can reach, and how that is enforced."""
