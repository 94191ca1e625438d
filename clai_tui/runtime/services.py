"""The parts of the runtime that every run uses."""

from collections.abc import Callable
from dataclasses import dataclass, field

from clai_tui.config.live import LiveConfig
from clai_tui.config.masking import Masker
from clai_tui.config.secrets import Secrets
from clai_tui.providers.pool import Providers
from clai_tui.runtime.budgets import Budgets
from clai_tui.runtime.drafts import Drafts
from clai_tui.runtime.feature import Feature
from clai_tui.runtime.inbox import Inbox
from clai_tui.runtime.journal import Journal
from clai_tui.runtime.pasts import Pasts
from clai_tui.runtime.provider_slots import ProviderSlots
from clai_tui.runtime.signal import Signal
from clai_tui.runtime.steps import Steps
from clai_tui.sandbox.sandbox import Sandbox
from clai_tui.tools.gate import Gate


@dataclass(frozen=True)
class Services:
    journal: Journal
    config: LiveConfig
    config_changed: Signal
    masker: Callable[[], Masker]
    providers: Providers
    slots: ProviderSlots
    budgets: Budgets
    inbox: Inbox
    drafts: Drafts
    steps: Steps
    gate: Gate
    sandbox: Sandbox
    secrets: Secrets
    lookup: Callable[[str], str | None]
    """A stored secret or a variable of the runtime."""
    alert: Callable[[str, str, str, str], None]
    """See `Notifier.alert`."""
    changed: Callable[[str | None], None]
    """Redraw this workspace's card, or with None the fleet's status."""
    pasts: Pasts = field(default_factory=Pasts)
    features: list[Feature] = field(default_factory=list)
