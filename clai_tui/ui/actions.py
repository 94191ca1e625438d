"""The one table of keys. Bindings, the footer and the help are all made from it."""

from typing import NamedTuple

from textual.binding import Binding, BindingType


class Action(NamedTuple):
    name: str
    """Runs the method `action_NAME` of the widget that its scope is bound to."""
    keys: str
    label: str
    """For the footer; without one it is only in the help."""
    help: str


ACTIONS: dict[str, list[Action]] = {
    "Fleet": [
        Action("open", "enter", "chat", "Open the workspace's chat"),
        Action("move(0,-1)", "up,k", "", "Card above"),
        Action("move(0,1)", "down,j", "", "Card below"),
        Action("move(-1,0)", "left,h", "", "Previous card"),
        Action("move(1,0)", "right,l", "", "Next card"),
        Action("page(-1)", "pageup", "", "A page up"),
        Action("page(1)", "pagedown", "", "A page down"),
        Action("jump(0)", "home", "", "First card"),
        Action("jump(-1)", "end", "", "Last card"),
    ],
    "Main screen": [
        Action("start_runtime", "S", "start runtime", "Start the runtime after it stopped"),
        Action("back", "escape", "fleet", "Back to the Fleet"),
        Action("inbox", "i,f2", "inbox", "Open the inbox"),
        Action("drawer", "d,f3", "drawer", "Open or close the drawer"),
        Action("new_workspace", "n", "new", "Create a workspace"),
        Action("add_schedule", "s", "schedule", "Add a schedule"),
        Action("grant_folder", "g", "grant", "Grant a folder"),
        Action("add_teammate", "t", "teammate", "Add a teammate"),
        Action("connect_model", "m", "model", "Connect a model, or change the default"),
        Action("pause_all", "P", "", "Pause or resume every schedule"),
        Action("next_pane(1)", "tab", "next pane", "Next pane"),
        Action("next_pane(-1)", "shift+tab", "", "Previous pane"),
        Action("app.help", "question_mark,f1", "help", "Show the keys"),
        Action("app.quit", "q,ctrl+c,ctrl+q", "quit", "Quit; the agents keep working"),
    ],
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
    "Request": [
        Action("approve('once')", "y", "approve", "Approve: a command once, a path or host for this run"),
        Action("approve('always')", "a", "always", "Approve, and save the entries shown"),
        Action("approve('domain')", "p", "parent domain", "Always allow the parent domain"),
        Action("answer", "enter", "answer", "Answer a question, or set a new cap"),
        Action("deny", "n", "deny", "Deny, with a reason if you like"),
        Action("leave", "escape", "later", "Leave it waiting"),
    ],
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
    "Windows": [
        Action("close", "escape,q,ctrl+c", "close", "Close"),
        Action("app.help", "question_mark,f1", "help", "Show the keys"),
    ],
}

_KEY_NAMES = {
    "question_mark": "?",
    "escape": "esc",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "pageup": "pgup",
    "pagedown": "pgdn",
    "delete": "del",
}


def bindings(*scopes: str) -> list[BindingType]:
    return [
        Binding(action.keys, action.name, action.label, show=bool(action.label), id=f"{scope}.{action.name}")
        for scope in scopes
        for action in ACTIONS[scope]
    ]


def key_name(key: str) -> str:
    return _KEY_NAMES.get(key, key)


def key_for(scope: str, name: str) -> str:
    """An action's first key, for a hint."""
    return next(key_name(action.keys.split(",")[0]) for action in ACTIONS[scope] if action.name == name)
