"""The files that new workspaces and teammates start from."""

from pathlib import Path


def workspace_template() -> str:
    return Path(__file__).with_name("workspace.toml").read_text(encoding="utf-8")


def agent_templates() -> dict[str, Path]:
    return {file.stem: file for file in sorted(Path(__file__).with_name("agents").glob("*.toml"))}
