"""Skill folders, and git repositories of them."""

import subprocess


def write_skill(folder, description="Does a job.", body="Step one.", name=None):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "SKILL.md").write_text(
        f"---\nname: {name or folder.name}\ndescription: {description}\n---\n{body}\n"
    )
    return folder


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *map(str, arguments)]
    env = {"PATH": "/usr/local/bin:/usr/bin:/bin"}
    return subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True, text=True).stdout


def commit(folder):
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A", "--", ".", ":!.clai")
    git(folder, "commit", "-q", "-m", "Change")
    git(folder, "update-server-info")


def system_prompt(home):
    return home.model.prompts[-1].texts("system")[0]
