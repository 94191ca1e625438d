"""Whether a model may be used at all, and which one a turn uses."""

from typing import NamedTuple

from clai_tui.config.live import LiveConfig
from clai_tui.config.models.agent import AgentSettings
from clai_tui.config.models.home import HomeSettings
from clai_tui.config.models.provider import ProviderSettings
from clai_tui.config.models.values import ModelName
from clai_tui.protocol.errors import NotFound, UsageError


class Choice(NamedTuple):
    model: str
    rule: str


def why_stopped(config: LiveConfig, workspace: str | None = None) -> str | None:
    """Why no agent may work, anywhere or in this workspace."""
    if not config.home().enabled:
        return config.home_problem() or "Nothing runs while config.toml has `enabled = false`."
    return config.workspace(workspace).problem if workspace else None


def working_home(config: LiveConfig, workspace: str | None = None) -> HomeSettings:
    if cause := why_stopped(config, workspace):
        raise UsageError(cause)
    return config.home()


def provider_settings(home: HomeSettings, name: str) -> ProviderSettings:
    if name not in home.providers:
        known = f" The providers are: {', '.join(home.providers)}." if home.providers else ""
        raise NotFound(f'There is no provider "{name}".{known} `clai provider add` connects one.')
    return home.providers[name]


def preferred_model(home: HomeSettings, agent: AgentSettings, explicit: str | None = None) -> str | None:
    return explicit or agent.model or home.default_model


def choose_model(home: HomeSettings, agent: AgentSettings, explicit: str | None, prompt: str) -> Choice:
    if not (model := preferred_model(home, agent, explicit)):
        raise UsageError("No model is set. Run `clai` or `clai provider add` to connect one.")
    try:
        provider_settings(home, ModelName.parse(model).provider)
    except ValueError as error:
        raise UsageError(str(error)) from error
    return Choice(model, "chosen" if explicit else "the agent's model" if agent.model else "default_model")
