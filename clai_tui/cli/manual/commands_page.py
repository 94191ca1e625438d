"""clai(1)."""

from collections.abc import Iterator

import click

from clai_tui.cli.manual.roff import bold, escape, item, page, paragraphs

_ENVIRONMENT = {
    "CLAI_HOME": "Keeps everything under this folder, with a runtime of its own.",
    "NO_COLOR": "Turns colour off. Output to a pipe never has any.",
}
_FILES = {
    "~/.config/clai-tui/": "`config.toml`, and the agent library in `agents/`.",
    "~/.local/share/clai-tui/": "Workspaces and the trash.",
    "~/.local/state/clai-tui/": "History, secrets, the log and the socket.",
}


def commands_page(root: click.Command) -> str:
    context = click.Context(root, info_name="clai")
    parts = [
        ".SH SYNOPSIS",
        f"{bold('clai')} [COMMAND] [OPTIONS] [ARGS]...",
        ".SH DESCRIPTION",
        paragraphs(root.help),
        paragraphs("Every command takes `--help`. Results go to stdout, progress and errors to stderr."),
        *_options(context),
        paragraphs(root.epilog),
        ".SH COMMANDS",
        *(part for command in subcommands(context) for part in _entry(command)),
        ".SH ENVIRONMENT",
        *(item(bold(name), words) for name, words in _ENVIRONMENT.items()),
        ".SH FILES",
        *(item(bold(name), words) for name, words in _FILES.items()),
        ".SH SEE ALSO",
        f"{bold('clai.toml')}(5)",
    ]
    return page("clai", 1, "run teams of AI agents on your own machine", parts)


def subcommands(parent: click.Context) -> Iterator[click.Context]:
    """At every depth, without the hidden ones."""
    if isinstance(group := parent.command, click.Group):
        for name in group.list_commands(parent):
            if (command := group.get_command(parent, name)) and not command.hidden:
                yield (context := click.Context(command, parent, name))
                yield from subcommands(context)


def _entry(context: click.Context) -> Iterator[str]:
    command = context.command
    yield f".SS {escape(context.command_path)}"
    usage = " ".join(filter(None, command.collect_usage_pieces(context)))
    yield f"{bold(context.command_path)} {escape(usage)}"
    yield paragraphs(command.help)
    yield from _options(context)
    if not isinstance(command, click.Group):  # a group's examples are shown with its subcommands
        yield paragraphs(command.epilog)


def _options(context: click.Context) -> Iterator[str]:
    for parameter in context.command.params:
        if (record := parameter.get_help_record(context)) and record[1]:
            yield item(bold(record[0]), record[1])
