"""The keys of settings and forms."""

from clai_tui.ui.actions.action import Action

ACTIONS = {
    "Settings": [
        Action("edit", "e", "edit", "Edit the selected row"),
        Action("add", "a", "add", "Add to this section"),
        Action("test", "t", "test", "Test the selected row"),
        Action("remove", "x,delete", "remove", "Remove the selected row"),
        Action("find", "slash", "find", "Find a setting by its name or key"),
        Action("workspace", "w", "workspace", "Show a workspace's settings"),
        Action("file", "E", "file", "Open the section's settings file in $EDITOR"),
        Action("reload", "r", "", "Load the section again"),
        Action("sections", "left,h", "", "To the list of sections"),
        Action("rows", "right,l", "", "To the section's rows"),
    ],
    "Forms": [
        Action("advance", "enter", "next/save", "Next field; on the last, save"),
        Action("save", "ctrl+s", "save", "Save"),
        Action("pick", "ctrl+o", "pick", "Pick the value from a list"),
        Action("app.focus_next", "down,tab", "", "Next field"),
        Action("app.focus_previous", "up,shift+tab", "", "Previous field"),
    ],
    "Long fields": [Action("newline", "ctrl+j", "new line", "Start another line, or a list's next item")],
    "Switches": [
        Action("turn(1)", "space,right", "change", "Next value"),
        Action("turn(-1)", "left", "", "Previous value"),
    ],
    "Choices": [
        Action("choose", "enter", "choose", "Take the selected choice; typing narrows the list"),
        Action("move(-1)", "up", "", "Choice above"),
        Action("move(1)", "down", "", "Choice below"),
    ],
    "Reports": [
        Action("accept", "y", "approve", "Approve what is shown"),
        Action("copy", "c", "copy", "Copy it"),
    ],
}
