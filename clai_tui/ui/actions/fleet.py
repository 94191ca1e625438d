"""The keys of the Fleet."""

from clai_tui.ui.actions.action import Action

ACTIONS = {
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
}
