"""Whether a model may be used at all, and which one a turn uses."""

from typing import NamedTuple

from clai_tui.config.live import LiveConfig
from clai_tui.config.models.agent import AgentSettings
from clai_tui.config.models.home import HomeSettings
from clai_tui.config.models.provider import ProviderSettings
from clai_tui.config.models.values import ModelName
from clai_tui.protocol.errors import NotFound, UsageError
from clai_tui.store.runs import Job

_ROUTED_END = 25_000
"""Routes see this many characters of each end of a longer prompt."""
_ROUTE_SECONDS = 0.1
_HANDED_ON = {"wake": "the previous turn's model", "delegate": "the caller's model"}
"""By trigger: nobody chose the model that such a job names."""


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
    """The model for a prompt that no route matches."""
    return explicit or agent.model or home.default_model


def find_model(home: HomeSettings, agent: AgentSettings, explicit: str | None, prompt: str) -> Choice | None:
    if explicit:
        return Choice(explicit, "chosen")
    if agent.model:
        return Choice(agent.model, "the agent's model")
    if len(prompt) > 2 * _ROUTED_END:
        prompt = f"{prompt[:_ROUTED_END]}\n{prompt[-_ROUTED_END:]}"
    passed_over = ""
    for number, route in enumerate(home.routes, 1):
        try:
            if route.compile().search(prompt, timeout=_ROUTE_SECONDS):
                return Choice(route.model, f"route {number}: {route.match}{passed_over}")
        except TimeoutError:
            passed_over += f" (route {number} took too long to match)"
    return Choice(home.default_model, f"default_model{passed_over}") if home.default_model else None


def choose_model(home: HomeSettings, agent: AgentSettings, explicit: str | None, prompt: str) -> Choice:
    if not (choice := find_model(home, agent, explicit, prompt)):
        if home.routes:
            raise UsageError("No route matches this prompt, and config.toml has no `default_model`.")
        raise UsageError("No model is set. Run `clai` or `clai provider add` to connect one.")
    try:
        provider_settings(home, ModelName.parse(choice.model).provider)
    except ValueError as error:
        raise UsageError(str(error)) from error
    return choice


def choose_for(job: Job, home: HomeSettings, agent: AgentSettings) -> Choice:
    choice = choose_model(home, agent, job.model, job.prompt)
    return choice._replace(rule=_HANDED_ON.get(job.trigger, choice.rule)) if job.model else choice
