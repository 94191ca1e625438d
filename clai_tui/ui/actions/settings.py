"""The keys of settings and forms."""

from clai_tui.ui.actions.action import Action

ACTIONS = {
    "Forms": [
        Action("advance", "enter", "next/save", "Next field; on the last, save"),
        Action("save", "ctrl+s", "save", "Save"),
        Action("app.focus_next", "down,tab", "", "Next field"),
        Action("app.focus_previous", "up,shift+tab", "", "Previous field"),
    ],
    "Choices": [
        Action("choose", "enter", "choose", "Take the selected choice; typing narrows the list"),
        Action("move(-1)", "up", "", "Choice above"),
        Action("move(1)", "down", "", "Choice below"),
    ],
}
