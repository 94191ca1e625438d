"""The keys of the drawer."""

from clai_tui.ui.actions.action import Action

ACTIONS = {
    "Drawer": [
        Action("run_now", "R", "run now", "Schedules: run it now"),
        Action("pause", "p", "pause/resume", "Schedules: pause or resume it"),
        Action("remove_schedule", "delete", "remove", "Schedules: remove it"),
        Action("reply", "r", "reply", "Runs: reply to it"),
        Action("cancel_run", "ctrl+x", "cancel", "Runs and tasks: cancel it"),
        Action("folder_up", "backspace", "up", "Files: the folder above"),
        Action("next_tab(1)", "right,l", "next tab", "Next tab"),
        Action("next_tab(-1)", "left,h", "", "Previous tab"),
    ],
}
