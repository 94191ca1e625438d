"""The keys of the inbox and the other pages."""

from clai_tui.ui.actions.action import Action

ACTIONS = {
    "Request": [
        Action("approve('once')", "y", "approve", "Approve: a command once, a path or host for this run"),
        Action("approve('always')", "a", "always", "Approve, and save the entries shown"),
        Action("approve('domain')", "p", "parent domain", "Always allow the parent domain"),
        Action("answer", "enter", "answer", "Answer a question, or set a new cap"),
        Action("log_in", "enter", "log in", "Log in to the MCP server"),
        Action("deny", "n", "deny", "Deny, with a reason if you like"),
        Action("leave", "escape", "later", "Leave it waiting"),
    ],
    "Pages": [
        Action("filter", "slash", "filter", "Filter the rows; esc shows them all again"),
        Action("app.focus_next", "tab", "", "Next pane"),
        Action("app.focus_previous", "shift+tab", "", "Previous pane"),
        Action("open_page('inbox')", "1,i,f2", "", "The inbox"),
        Action("open_page('schedules')", "2,f4", "", "The schedules page"),
        Action("open_page('usage')", "3,u,f5", "", "The usage page"),
        Action("open_page('pipelines')", "4,f6", "", "The pipelines page"),
    ],
    "Page filter": [
        Action("keep", "enter,down", "keep", "Stop typing, and keep the filter"),
    ],
    "Inbox": [
        Action("view(1)", "right,l", "next view", "Next view: waiting, decided, tool calls"),
        Action("view(-1)", "left,h", "", "Previous view"),
        Action("transcript", "o", "transcript", "Open the transcript of the run that asked"),
        Action("workspace", "w", "", "Go to the workspace's chat"),
    ],
    "Schedules page": [
        Action("run_now", "R", "run", "Run it now"),
        Action("cancel_run", "ctrl+x", "cancel", "Cancel the selected run"),
        Action("pause", "p", "pause", "Pause or resume it"),
        Action("add", "a,s", "add", "Add a schedule"),
        Action("edit", "e", "edit", "Edit it"),
        Action("remove", "x,delete", "remove", "Remove it"),
        Action("pause_all", "P", "pause all", "Pause or resume every schedule"),
        Action("workspace", "w", "workspace", "Go to the workspace's chat"),
        Action("order(1)", "right,l", "order", "Next order"),
        Action("order(-1)", "left,h", "", "Previous order"),
    ],
    "Usage page": [
        Action("view(1)", "right,l", "view", "Next view: workspace, schedule, model, day, caps"),
        Action("view(-1)", "left,h", "", "Previous view"),
        Action("period(1)", "p", "period", "A longer period"),
        Action("period(-1)", "P", "", "A shorter period"),
        Action("measure", "m", "$/tokens", "Chart cost or tokens"),
        Action("budget", "e", "edit caps", "Edit the caps"),
    ],
    "Pipelines page": [
        Action("start", "R", "start", "Start the pipeline, with an input, in a workspace"),
        Action("cancel_run", "ctrl+x", "cancel", "Cancel the run"),
        Action("transcript", "o", "transcript", "Open the whole run's transcript"),
        Action("edit", "e,a", "edit", "Add or edit pipelines"),
    ],
}
