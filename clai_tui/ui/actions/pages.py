"""The keys of the inbox and the other pages."""

from clai_tui.ui.actions.action import Action

ACTIONS = {
    "Request": [
        Action("approve('once')", "y", "approve", "Approve: a command once, a path or host for this run"),
        Action("approve('always')", "a", "always", "Approve, and save the entries shown"),
        Action("approve('domain')", "p", "parent domain", "Always allow the parent domain"),
        Action("answer", "enter", "answer", "Answer a question, or set a new cap"),
        Action("deny", "n", "deny", "Deny, with a reason if you like"),
        Action("leave", "escape", "later", "Leave it waiting"),
    ],
}
