"""The keys of the drawer, its tabs and its windows."""

from clai_tui.ui.actions.action import Action

ACTIONS = {
    "Drawer": [
        Action("next_tab(1)", "right,l", "next tab", "Next tab"),
        Action("next_tab(-1)", "left,h", "", "Previous tab"),
    ],
    "Agents tab": [
        Action("settings", "e", "settings", "Open the agent's settings"),
    ],
    "Tasks tab": [
        Action("message", "r", "message", "Send a running task a message"),
        Action("reopen", "o", "reopen", "Give an ended task another turn"),
        Action("stop", "ctrl+x", "stop", "Stop the task and its helpers"),
        Action("review", "a", "reviewed", "Mark a failed task reviewed"),
        Action("review_all", "A", "all reviewed", "Mark every task reviewed"),
        Action("diff", "v", "diff", "Show what it changed"),
    ],
    "Runs tab": [
        Action("reply", "r", "reply", "Reply to the run"),
        Action("diff", "v", "diff", "Show what it changed"),
        Action("undo", "u", "undo", "Put back the files it changed"),
        Action("cancel_run", "ctrl+x", "cancel", "Cancel the run"),
    ],
    "Schedules tab": [
        Action("run_now", "R", "run now", "Run it now"),
        Action("pause", "p", "pause/resume", "Pause or resume it"),
        Action("remove_schedule", "delete", "remove", "Remove it"),
    ],
    "Memories tab": [
        Action("search", "slash", "search", "Search as an agent's recall does"),
        Action("add", "a", "add", "Add a fact"),
        Action("edit", "e", "edit", "Edit the note in $EDITOR"),
        Action("remove", "delete,x", "delete", "Move the note to memory/.history"),
        Action("copy", "c", "copy", "Copy the note"),
        Action("rebuild", "R", "", "Rebuild the index"),
        Action("end_search", "escape", "end search", "Show all notes again"),
    ],
    "Artifacts tab": [
        Action("search", "slash", "search", "Find files by words or a pattern"),
        Action("import_file", "a", "import", "Import a file"),
        Action("diff", "v", "diff", "Show what the last run changed"),
        Action("folder_up", "backspace", "", "Fold the folder above"),
        Action("end_search", "escape", "end search", "Show the tree again"),
    ],
    "A file": [
        Action("browse(False)", "o", "browser", "Open it in a browser"),
        Action("browse(True)", "O", "", "The same, and let the page use HTTPS sites"),
        Action("edit", "e", "edit", "Edit it in $EDITOR"),
        Action("copy", "c", "copy", "Copy its text"),
        Action("copy_path", "C", "", "Copy its path"),
        Action("remove", "delete,x", "delete", "Move it to the trash"),
    ],
    "Searching": [
        Action("to_results", "enter,down", "results", "Go to the results"),
    ],
    "Long lists": [
        Action("page(-1)", "pageup", "", "A page up"),
        Action("page(1)", "pagedown", "", "A page down"),
        Action("jump(0)", "home", "", "First row"),
        Action("jump(-1)", "end,G", "", "Last row"),
    ],
    "Preview": [
        Action("turn(1)", "n", "next part", "The next part of a large file"),
        Action("turn(-1)", "p", "previous", "The part before"),
        Action("last_part", "N", "last", "Its last part"),
        Action("first_part", "P", "", "Its first part"),
        Action("shift(1)", "right,l", "columns", "Tables: the next column"),
        Action("shift(-1)", "left,h", "", "Tables: the column before"),
        Action("source", "s", "source", "Switch between its natural form and its source"),
    ],
    "Browser link": [
        Action("copy_url", "c", "copy URL", "Copy the URL"),
        Action("copy_tunnel", "t", "copy ssh line", "Copy the ssh command"),
        Action("stop", "x", "stop serving", "End the URL now"),
    ],
    "Changes": [
        Action("next_file(1)", "n", "next file", "Next file"),
        Action("next_file(-1)", "p", "previous", "Previous file"),
        Action("undo", "u", "undo", "Put these files back"),
        Action("copy", "c", "copy", "Copy the patch"),
    ],
}
