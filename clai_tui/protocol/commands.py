"""What clients ask of the runtime. Each is `POST /v1/NAME`, with its fields as the JSON body."""

import re
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal, get_args

from msgspec import Meta, Struct, field

from clai_tui.protocol import fleet
from clai_tui.protocol.events import TranscriptPage
from clai_tui.protocol.inbox import AuditEntry, Request, Scope
from clai_tui.protocol.messages import Image
from clai_tui.protocol.runs import Run, Transcript, UsageRow

Limit = Annotated[int, Meta(ge=1, le=100_000)]
Access = Literal["read", "run", "admin"]
"""Each allows what the one before it does."""


def allows(granted: Access, needed: Access) -> bool:
    return get_args(Access).index(granted) >= get_args(Access).index(needed)


class Call(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    access: ClassVar[Access] = "admin"
    """The least that a token must allow."""

    @classmethod
    def route(cls) -> str:
        return "/v1/" + re.sub(r"(?<=[a-z])(?=[A-Z])", "_", cls.__name__).lower()


class Command[R](Call, frozen=True):
    """Answered once, with an `R`."""

    @classmethod
    def reply_type(cls) -> Any:
        return get_args(cls.__orig_bases__[0])[0]  # type: ignore[attr-defined]


class Subscription(Call, frozen=True):
    """Answered with one event a line, until the client leaves."""


# Subscriptions


class FollowFleet(Subscription, frozen=True):
    """A `FleetSnapshot`, then `FleetChanged`, `RequestChanged` and `Alerted`; a new snapshot on overflow."""

    access = "read"


class FollowTranscript(Subscription, frozen=True):
    """A workspace's timeline (its chats and scheduled runs), or one run.

    A `TranscriptSnapshot`, then `MessageAdded`, `RunChanged` (helpers' tasks too), `RequestChanged`,
    `ChatChanged` and `Delta`; a new snapshot on overflow.
    """

    access = "read"

    workspace: str | None = None
    run: str | None = None
    deltas: bool = True
    chat: str | None = None
    """A chat's id. The snapshot's messages are that chat's alone; all that follows is the timeline's."""


class Watch(Subscription, frozen=True):
    """A `Cursor`, then every durable event after `after`, or from now."""

    access = "read"

    after: int | None = None
    workspace: str | None = None
    hosts: dict[str, int] | None = None
    """Add the hosts' events. Each host numbers its own: give the last `seq` of each, or `{}` for now."""


# The runtime


class Hello(Command[fleet.Greeting], frozen=True):
    """The runtime's version and process."""

    access = "read"


class GetStatus(Command[fleet.Status], frozen=True):
    """The fleet at a glance, with its standing problems."""

    access = "read"


class Stop(Command[None], frozen=True):
    """Begin to stop. Steps under way finish first, unless `now`."""

    now: bool = False


class RestartWhenIdle(Command[bool], frozen=True):
    """Hand over to the clai installed for `python`. True when that happens at once."""

    python: str


class Diagnose(Command[list[fleet.Finding]], frozen=True):
    """Test the machine and the settings, as `clai doctor` does."""


class Backup(Command[str], frozen=True):
    """Copy the database to a new file, by default under the state folder, and return its path."""

    path: str | None = None


class SendTestAlert(Command[list[fleet.Finding]], frozen=True):
    """Send a test to each `[notify]` target."""


# Workspaces


class ListWorkspaces(Command[list[fleet.Card]], frozen=True):
    """Each workspace's card, by name."""

    access = "read"


class CreateWorkspace(Command[fleet.Card], frozen=True):
    """With `folder`, adopt that folder; settings found there wait in the inbox for confirmation."""

    name: str
    folder: str | None = None
    title: str | None = None
    model: str | None = None
    instructions: str | None = None
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    template: str | None = None
    answers: dict[str, str] = field(default_factory=dict)
    """What the template asks for; `ListTemplates` says what that is."""


class RemoveWorkspace(Command[str], frozen=True):
    """Cancel its runs and move it to the trash; an adopted folder stays. Returns where the files are."""

    workspace: str


class MarkSeen(Command[None], frozen=True):
    """Clear the card's unread mark and flag."""

    workspace: str


class ListAgents(Command[list[fleet.AgentInfo]], frozen=True):
    """A workspace's main agent and team; without a workspace, the library."""

    access = "read"

    workspace: str | None = None


class AddTeammate(Command[None], frozen=True):
    """Add a library agent to a team. One not in the library is made from `instructions` or a template."""

    workspace: str
    name: str
    instructions: str | None = None


class ListFiles(Command[list[fleet.FileEntry]], frozen=True):
    """One level of a workspace's folder, folders first: all of it, or `limit` entries from `offset`."""

    access = "read"

    workspace: str
    folder: str = ""
    offset: Annotated[int, Meta(ge=0, le=2**53)] = 0
    limit: Limit | None = None


class PreviewFile(Command[fleet.FilePreview], frozen=True):
    """The first 200 kB of a workspace's file."""

    access = "read"

    workspace: str
    path: str


# Settings


class SettingsFile(Struct, frozen=True):
    """`config.toml`, a workspace's `workspace.toml`, or a library agent's file."""

    kind: Literal["config", "workspace", "agent"]
    name: str = ""


class Change(Struct, frozen=True):
    path: tuple[str, ...]
    value: Any = None
    action: Literal["set", "unset", "add", "remove"] = "set"
    """`add` and `remove` take one item of a list."""


class GetSettings(Command[dict[str, Any]], frozen=True):
    """The file's keys, without defaults. A value that may hold a secret shows as `[secret]`."""

    access = "read"

    file: SettingsFile
    as_written: bool = False
    """Hide nothing. Refused to every token."""


class EditSettings(Command[None], frozen=True):
    """Apply all changes or none, keeping comments. They are in effect when this returns."""

    file: SettingsFile
    changes: list[Change]


class StoreSecret(Command[str], frozen=True):
    """Returns where it is kept. A provider's key is the secret `provider:NAME`."""

    name: str
    value: str


class DeleteSecret(Command[None], frozen=True):
    """Delete a stored secret."""

    name: str


class ListSecrets(Command[list[str]], frozen=True):
    """The names of the stored secrets."""


# Providers


class ListProviders(Command[list[fleet.ProviderInfo]], frozen=True):
    """The configured providers."""

    access = "read"


class DiscoverProviders(Command[list[fleet.ProviderOffer]], frozen=True):
    """Providers that would work at once on this machine."""


class ListModels(Command[list[fleet.ModelInfo]], frozen=True):
    """Ask a provider for its models."""

    access = "run"

    provider: str


class CheckProvider(Command[fleet.ConnectionTest], frozen=True):
    """Test a provider with a real request."""

    provider: str
    model: str | None = None


# Runs


class StartRun(Command[Run], frozen=True):
    """Queue a turn of the workspace's current chat, of a new one, or of the chat of the run `reply_to`."""

    access = "run"

    prompt: str
    workspace: str | None = None
    """By default `reply_to`'s, or `default`, made on first use."""
    model: str | None = None
    new_chat: bool = False
    reply_to: str | None = None
    images: tuple[Image, ...] = ()
    unattended: bool = False
    """Nobody watches: the default budgets for scheduled work apply."""
    chat: str | None = None
    """Write to this chat, and make it the current one."""
    own_chat: bool = False
    """Start a chat that does not become the current one."""


class WaitRun(Command[Run], frozen=True):
    """Returns once the run has ended."""

    access = "read"

    run: str
    timeout: Annotated[float, Meta(ge=0, le=86_400)] | None = None
    """Seconds, after which the run is returned as it stands."""


class CancelRun(Command[Run], frozen=True):
    """Returns once the run has ended."""

    access = "run"

    run: str


class ShowRun(Command[Transcript], frozen=True):
    """A run with its messages, and its helpers' runs."""

    access = "read"

    run: str


class ListRuns(Command[list[Run]], frozen=True):
    """Newest first; with `tasks`, the helpers' runs instead."""

    access = "read"

    workspace: str | None = None
    schedule: str | None = None
    tasks: bool = False
    limit: Limit = 50


class OlderMessages(Command[TranscriptPage], frozen=True):
    """The page before message `before`, of what `FollowTranscript` follows."""

    access = "read"

    before: int
    workspace: str | None = None
    run: str | None = None
    chat: str | None = None


class GetUsage(Command[list[UsageRow]], frozen=True):
    """Tokens and cost over the last `days`."""

    access = "read"

    by: Literal["workspace", "schedule", "model", "day"] = "workspace"
    workspace: str | None = None
    days: Limit = 30


# The inbox


class ListRequests(Command[list[Request]], frozen=True):
    """What waits for a person, oldest first."""

    access = "read"

    workspace: str | None = None


class Decide(Command[Request], frozen=True):
    """The first decision wins; a later one is a `Conflict`."""

    request: str
    decision: Literal["approve", "deny", "answer"]
    by: str
    """The person and the client, for the audit."""
    scope: Scope = "once"
    text: str = ""
    """An answer, or the reason for a denial. Answering a budget request with a number sets the new cap."""


class ListAudit(Command[list[AuditEntry]], frozen=True):
    """Newest first."""

    access = "read"

    workspace: str | None = None
    run: str | None = None
    limit: Limit = 100


# Schedules; `EditSettings` adds and removes them


class ListSchedules(Command[list[fleet.ScheduleInfo]], frozen=True):
    """Schedules, with their last and next runs."""

    access = "read"

    workspace: str | None = None


class PreviewSchedule(Command[fleet.SchedulePreview], frozen=True):
    """When a schedule would fire."""

    access = "read"

    when: str
    """An interval, a cron expression, a preset's name or an ISO time."""
    timezone: str | None = None
    """By default the workspace's, or the machine's."""
    workspace: str | None = None
    after: datetime | None = None
    count: Annotated[int, Meta(ge=1, le=1000)] = 5


class FireSchedule(Command[Run], frozen=True):
    """Fire it as if due, check included, and return at once."""

    access = "run"

    workspace: str
    name: str


class PauseSchedules(Command[list[fleet.ScheduleInfo]], frozen=True):
    """Pause or resume one schedule, a workspace's, or with neither name the whole fleet's."""

    paused: bool
    workspace: str | None = None
    name: str | None = None
