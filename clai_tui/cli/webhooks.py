"""`clai schedule webhook`."""

import click

from clai_tui.cli.options import json_option, workspace_option
from clai_tui.cli.output import examples, fields, out, print_json, result, say, table
from clai_tui.cli.session import connect, mention_switches
from clai_tui.cli.wording import relative
from clai_tui.protocol.plain_text import one_line
from clai_tui.protocol.webhooks import CloseWebhook, OpenWebhook


@click.command(
    epilog=examples(
        'clai schedule add -w web triage --webhook "Triage this issue."',
        "clai schedule webhook -w web triage",
        'curl -H "Authorization: Bearer $SECRET" --json @event.json "$URL"',
    )
)
@click.argument("name")
@workspace_option
@click.option("--rotate", is_flag=True, help="Replace the secret. The URL stays.")
@click.option("--close", is_flag=True, help="Revoke the URL and the secret.")
@json_option
def webhook(name: str, workspace: str, rotate: bool, close: bool, as_json: bool) -> None:
    """Give a schedule a URL that fires it, and show its deliveries.

    The secret is shown once, when it is made.
    """
    if rotate and close:
        raise click.UsageError("Give either --rotate or --close.")
    client = connect()
    if close:
        client.call(CloseWebhook(workspace, name))
        result(as_json, {"workspace": workspace, "name": name}, f"Closed the webhook of {name}.")
        return
    hook = client.call(OpenWebhook(workspace, name, rotate))
    mention_switches(client, workspace=workspace)
    if not hook.url:
        say("! Nothing reaches it while the TCP listener is off. See `clai api --help`.", "yellow")
    if as_json:
        print_json(hook)
        return
    secret = hook.secret or "shown when it was made; --rotate replaces it"
    fields(
        [
            ("URL" if hook.url else "Path", hook.url or hook.path),
            ("Secret", secret),
            ("Waiting", hook.waiting),
        ]
    )
    rows = [(d.id, relative(d.at), d.event, d.run or "waiting", one_line(d.payload)) for d in hook.deliveries]
    out()
    table(("DELIVERY", "RECEIVED", "EVENT", "RUN", "PAYLOAD"), rows, "No deliveries in the last week.")
