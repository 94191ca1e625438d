"""The keys of the Fleet."""

from clai_tui.ui.actions.action import Action

ACTIONS = {
    "Fleet": [
        Action("open", "enter", "chat", "Open the workspace's chat"),
        Action("clear_filter", "escape", "show all", "Clear the filter"),
        Action("next_flagged", "a", "next", "Select the next workspace that needs attention"),
        Action("filter", "slash", "filter", "Filter by name, title or state"),
        Action("toggle_table", "v", "view", "Switch between cards and a table"),
        Action("since_you_left", "w", "", "Show what happened since you left"),
        Action("problems", "exclamation_mark", "", "List the standing problems, and fix one"),
        Action("clear_flags", "c", "", "Clear the workspace's flag, and mark its tasks reviewed"),
        Action("run_now", "R", "", "Run a schedule now"),
        Action("pause", "p", "", "Pause or resume the workspace's schedules"),
        Action("star", "asterisk", "", "Star the workspace, or take its star away"),
        Action("rename", "r", "", "Rename the workspace"),
        Action("fork", "f", "", "Fork the workspace"),
        Action("move_to_host", "M", "", "Move the workspace to another machine"),
        Action("export", "E", "", "Export the workspace to an archive"),
        Action("import", "I", "", "Import a workspace from an archive"),
        Action("delete", "x,delete", "", "Delete the workspace, to the trash"),
        Action("restore", "X", "", "Restore a workspace from the trash"),
        Action("move(0,-1)", "up,k", "", "Card above"),
        Action("move(0,1)", "down,j", "", "Card below"),
        Action("move(-1,0)", "left,h", "", "Previous card"),
        Action("move(1,0)", "right,l", "", "Next card"),
        Action("page(-1)", "pageup", "", "A page up"),
        Action("page(1)", "pagedown", "", "A page down"),
        Action("jump(0)", "home", "", "First card"),
        Action("jump(-1)", "end", "", "Last card"),
    ],
    "Filter": [
        Action("keep_filter", "enter", "keep", "Stop typing, and keep the filter"),
        Action("erase", "backspace", "", "Erase a character"),
        Action("erase_all", "ctrl+u", "", "Erase what was typed"),
    ],
}
