"""Reading and writing a workspace's memory by hand."""

import yaml

from clai_tui.protocol import memory


def write_note(home, name, text, workspace="work"):
    path = home.paths.workspaces / workspace / "memory" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def run_notes(home, workspace="work"):
    """Each run's front matter and body, once the notes that are due have been written."""
    home.call(memory.SyncMemory(workspace))
    notes = {}
    for path in (home.paths.workspaces / workspace / "memory/runs").glob("*.md"):
        _, head, body = path.read_text().split("---\n", 2)
        head = yaml.safe_load(head)
        assert head["run"] not in notes
        notes[head["run"]] = head | {"body": body, "path": path}
    return notes


def recalled(home, query, workspace="work"):
    return home.call(memory.Recall(query, workspace))


def sources(run):
    """Of the notes that came with its prompt."""
    return [source for message in run.messages if message.recalled for source in message.recalled.sources]
