"""Writes docs/keys.md from the table."""

from clai_tui.ui.actions import ACTIONS, key_name
from clai_tui.ui.actions.action import slug

_OPENING = """\
# Keys

<!-- Generated. Edit clai_tui/ui/actions/, then: python -m clai_tui.ui.actions.manual > docs/keys.md -->

The default keys of [the terminal UI](ui.md), by where they apply. The footer shows those that apply now, `?`
lists them all, and `:` finds one by name. While you type, letters are text: use a function key, or `esc`
first. Each table names its place in config.toml, for [rebinding](ui.md#rebinding-keys).
"""


def manual() -> str:
    lines = [_OPENING]
    for scope, actions in ACTIONS.items():
        lines += [f"## {scope}\n", f"| Keys | | `[ui.keys.{slug(scope)}]` |", "|---|---|---|"]
        for action in actions:
            keys = " ".join(f"`{key_name(key)}`" for key in action.keys.split(","))
            words = action.help.replace("\\", "\\\\").replace("<", "\\<")
            cells = (cell.replace("|", "\\|") for cell in (keys, words, f"`{action.setting}`"))
            lines.append(f"| {' | '.join(cells)} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(manual(), end="")
