"""Skills, and a workspace's AGENTS.md."""

from clai_tui.runtime.skills.feature import Skills as Skills
