"""The keys of the chat."""

from clai_tui.ui.actions.action import Action

ACTIONS = {
    "Suggestions": [
        Action("complete", "tab", "complete", "Complete a /command or an @file"),
        Action("suggestion(-1)", "up", "", "Suggestion above"),
        Action("suggestion(1)", "down", "", "Suggestion below"),
        Action("hide_suggestions", "escape", "hide", "Hide the suggestions"),
    ],
    "Composer": [
        Action("send", "enter", "send", "Send; / begins a command and ! a shell command"),
        Action("new_line", "ctrl+j,shift+enter", "new line", "New line; so is \\ then Enter"),
        Action("editor", "ctrl+g", "", "Write the message in $EDITOR"),
        Action("recall(-1)", "up", "", "Line above, or an earlier message"),
        Action("recall(1)", "down", "", "Line below, or a later message"),
        Action("page(-1)", "pageup", "", "Scroll the transcript up"),
        Action("page(1)", "pagedown", "", "Scroll the transcript down"),
    ],
    "Chat": [
        Action("review", "ctrl+o", "answer", "Go to the request that waits"),
        Action("cancel_run", "ctrl+x", "cancel run", "Cancel the run"),
        Action("edit_queued", "ctrl+t", "edit queued", "Edit the queued message"),
        Action("withdraw", "delete", "withdraw", "Take back the selected queued message"),
        Action("chats", "ctrl+l", "chats", "Search, switch, rename, export or delete chats"),
        Action("new_chat", "ctrl+n", "new chat", "Send the next message to a new chat"),
        Action("find", "ctrl+f", "find", "Find in the transcript"),
        Action("reply", "ctrl+r,r", "reply", "Reply to the selected run, or the last scheduled one"),
        Action("drop_target", "escape", "current chat", "Write to the current chat after all"),
    ],
    "Transcript": [
        Action("toggle_entry", "enter,space", "expand", "Expand or fold the selected line"),
        Action("open_task", "o", "open task", "Open the transcript of the helper or the step"),
        Action("match(-1)", "n", "earlier", "Earlier match"),
        Action("match(1)", "N", "later", "Later match"),
        Action("copy", "c", "copy", "Copy the selected lines, the call and its output, or the run's reply"),
        Action("select_lines", "v", "select", "Select lines with up and down; again, start from there"),
        Action("find", "slash", "find", "Find in the transcript"),
        Action("diff", "D", "diff", "Show the files that the run changed"),
        Action("undo", "U", "undo", "Undo the run's changes to files"),
        Action("unmark", "escape", "unmark", "Stop selecting or finding"),
    ],
    "Finding": [
        Action("match(-1)", "up", "earlier", "Earlier match"),
        Action("match(1)", "down", "later", "Later match"),
        Action("keep", "enter", "to transcript", "Go to the transcript, and keep the matches marked"),
        Action("stop", "escape", "stop", "Stop finding"),
    ],
    "Chats": [
        Action("to_list", "enter,down", "to list", "From the search to its results"),
        Action("search", "slash", "search", "Search titles and messages"),
        Action("open_hit", "o", "show message", "Show the message that matched"),
        Action("new", "n", "new", "Start a new chat"),
        Action("rename", "r", "rename", "Rename the chat"),
        Action("export", "x", "export", "Save the chat as Markdown"),
        Action("remove", "delete", "delete", "Delete the chat"),
    ],
}
