"""The keys of the chat."""

from clai_tui.ui.actions.action import Action

ACTIONS = {
    "Composer": [
        Action("send", "enter", "send", "Send"),
        Action("new_line", "ctrl+j,shift+enter", "new line", "New line; so is \\ then Enter"),
        Action("page(-1)", "pageup", "", "Scroll the transcript up"),
        Action("page(1)", "pagedown", "", "Scroll the transcript down"),
    ],
    "Chat": [
        Action("review", "ctrl+o", "answer", "Go to the request that waits"),
        Action("cancel_run", "ctrl+x", "cancel run", "Cancel the run"),
        Action("new_chat", "ctrl+n", "new chat", "Send the next message to a new chat"),
        Action("reply", "ctrl+r,r", "reply", "Reply to the selected run, or the last scheduled one"),
        Action("drop_target", "escape", "current chat", "Write to the current chat after all"),
    ],
    "Transcript": [
        Action("toggle_entry", "enter,space", "expand", "Expand or fold the selected line"),
        Action("open_task", "o", "open task", "Open the helper's transcript"),
    ],
}
