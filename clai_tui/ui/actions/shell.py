"""The keys of the main screen and of every window."""

from clai_tui.ui.actions.action import Action

ACTIONS = {
    "Main screen": [
        Action("start_runtime", "S", "start runtime", "Start the runtime after it stopped"),
        Action("back", "escape", "fleet", "Back to the Fleet"),
        Action("inbox", "i,1,f2", "inbox", "Open the inbox"),
        Action("drawer", "d,f3", "drawer", "Open or close the drawer"),
        Action("new_workspace", "n", "new", "Create a workspace"),
        Action("add_schedule", "s", "schedule", "Add a schedule"),
        Action("grant_folder", "g", "grant", "Grant a folder"),
        Action("add_teammate", "t", "teammate", "Add a teammate"),
        Action("connect_model", "m", "model", "Connect a model, or change the default"),
        Action("go('settings')", "comma,f9", "settings", "Open the settings"),
        Action("go('workspace_settings')", "e", "edit", "Open the workspace's settings"),
        Action("go('schedules')", "2,f4", "schedules", "Open the schedules page"),
        Action("go('usage')", "3,u,f5", "usage", "Open the usage page"),
        Action("go('pipelines')", "4,f6", "pipelines", "Open the pipelines page"),
        Action("terminal", "T", "terminal", "Open your own CLI or shell in the workspace"),
        Action("pause_all", "P", "", "Pause or resume every schedule"),
        Action("next_pane(1)", "tab", "next pane", "Next pane"),
        Action("next_pane(-1)", "shift+tab", "", "Previous pane"),
        Action("app.palette", "colon,ctrl+p", "palette", "Find a command, a workspace or a page"),
        Action("app.help", "question_mark,f1", "help", "Show the keys"),
        Action("app.quit", "q,ctrl+c,ctrl+q", "quit", "Quit; the agents keep working"),
    ],
    "Anywhere": [
        Action("app.save_copied", "f7", "", "Save the text last copied to a file"),
        Action("app.toggle_mouse", "f8", "", "Switch the mouse off, to select with the terminal, or on"),
    ],
    "Palette": [
        Action("choose", "enter", "run", "Run the selected line; typing narrows the list"),
        Action("move(-1)", "up,ctrl+p", "", "Line above"),
        Action("move(1)", "down,ctrl+n", "", "Line below"),
    ],
    "Reading": [
        Action("step(-1)", "up,k", "", "Up"),
        Action("step(1)", "down,j", "", "Down"),
        Action("page(-1)", "pageup", "", "A page up"),
        Action("page(1)", "pagedown", "", "A page down"),
        Action("top", "home", "", "To the top"),
        Action("bottom", "end,G", "", "To the end, and follow it"),
    ],
    "Lists": [
        Action("select", "enter", "open", "Open the selected row"),
        Action("cursor_up", "up,k", "", "Row above"),
        Action("cursor_down", "down,j", "", "Row below"),
    ],
    "Help": [
        Action("scroll_down", "down,j", "scroll", "Down"),
        Action("scroll_up", "up,k", "", "Up"),
        Action("page_down", "pagedown,space", "page", "A page down"),
        Action("page_up", "pageup", "", "A page up"),
    ],
    "Confirming": [
        Action("answer(True)", "y", "yes", "Yes"),
        Action("answer(False)", "n", "no", "No"),
    ],
    "Windows": [
        Action("close", "escape,q,ctrl+c", "close", "Close"),
        Action("app.palette", "colon,ctrl+p", "palette", "Find a command, a workspace or a page"),
        Action("app.help", "question_mark,f1", "help", "Show the keys"),
    ],
}
