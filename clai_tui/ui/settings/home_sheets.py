"""The keys of config.toml, in words."""

from clai_tui.config.models.home import HomeSettings
from clai_tui.config.models.mcp import McpServer
from clai_tui.config.models.pipelines import Step
from clai_tui.config.models.provider import ProviderSettings
from clai_tui.config.models.routes import Route
from clai_tui.config.models.skills import SkillSource
from clai_tui.ui.settings.sheet import Key, Sheet

CAP = "At the cap, work waits in the inbox. inf means no cap."
_REFERENCES = "${NAME} stands for a stored secret or a variable."
_OWN = "the agent's"


def _home(*keys: Key) -> Sheet:
    return Sheet(HomeSettings, keys)


def _side_job(name: str, what: str) -> tuple[Key, Key]:
    label = name.title()
    return (
        Key(f"side_jobs.{name}.model", f"{label}: model", f"A cheaper model {what}.", "automatic", "model"),
        Key(f"side_jobs.{name}.effort", f"{label}: effort", "How hard it thinks.", "the model's"),
    )


MODELS = _home(
    Key("default_model", "Default model", "For every agent that names none.", "none yet", "model"),
    *_side_job("titles", "to name chats"),
    *_side_job("summaries", "to compact long chats"),
)
GENERAL = _home(
    Key("enabled", "Agents may run", "Off: nothing runs and no provider is contacted."),
    Key("background", "Keep running", "Off: the runtime stops when its last client leaves."),
    Key("schedules_paused", "Pause all schedules", "Chats go on working."),
    Key("agent_schedules", "Agents may schedule", "Off: agents cannot make or change schedules."),
    Key("request_timeout", "Requests expire in", "Then an unattended request counts as denied: 15m, 2h, 1d."),
    Key("keep_history", "Keep history for", "Older runs are deleted for good: 90d.", "ever"),
)
BUDGET = _home(
    Key("budget.day_usd", "Dollars a day", f"For the whole fleet. {CAP}", "50 for unattended work"),
    Key("budget.day_tokens", "Tokens a day", CAP, "100,000,000 unpriced, unattended"),
)
SEARCH = _home(
    Key("search.kind", "Search with", "What the web_search tool asks."),
    Key("search.url", "Address", "Of your SearXNG server.", "the service's own"),
    Key("search.secret", "Secret with its key", "The name of a stored secret or a variable.", pick="secret"),
)
MEMORY = _home(
    Key("memory.inject", "Recall by itself", "Give each run the notes that fit its prompt.", "on"),
    Key("memory.max_entries", "Notes for a run", "The most that a run is given.", "3"),
    Key("memory.max_tokens", "Tokens for a run", "The most that those notes take.", "1000"),
    Key("memory.embeddings.enabled", "Recall by meaning", "Off: by keywords alone.", heading="Embeddings"),
    Key(
        "memory.embeddings.model",
        "Embedding model",
        "A Hugging Face repository or a folder with an ONNX model, or provider:model.",
        pick="model",
    ),
    Key("memory.embeddings.query_prefix", "Query prefix", 'Such as "query: ".', keeps_spaces=True),
    Key("memory.embeddings.passage_prefix", "Passage prefix", 'Such as "passage: ".', keeps_spaces=True),
)
API = _home(
    Key("api.listen", "Listen on", "A port on loopback, such as 7411, or ADDRESS:PORT.", "the socket only"),
    Key("api.hosts", "Host names", "By which clients reach it, such as a reverse proxy's."),
    Key("api.origins", "Web origins", "Pages that may call it, such as https://dash.example.com."),
    Key("api.requests_per_minute", "Requests a minute", "For each token."),
)
NOTIFY = _home(Key("notify.urls", "Targets", f"Apprise URLs. {_REFERENCES}"))
APPEARANCE = _home(
    Key("ui.theme", "Theme", "NO_COLOR in the environment turns colours off."),
    Key("ui.ascii", "ASCII only", "For terminals and fonts without symbols."),
    Key("ui.mouse", "Mouse", "Off: your terminal selects text as usual."),
    Key("ui.drawer_tabs", "Drawer tabs", "Of agents, tasks, runs, schedules, memories and artifacts.", "all"),
    Key("ui.drawer_tab", "First drawer tab", "The one that opens first.", "the leftmost"),
)
KEYS = _home(Key("ui.keys", "Keys"))
ROUTE = Sheet(
    Route,
    (
        Key("match", "Prompt matches", r"A regular expression, in any case: \b(refactor|debug)\b"),
        Key("model", "Model", "For a prompt that matches. The first matching route wins.", pick="model"),
    ),
)
STEP = Sheet(
    Step,
    (
        Key("name", "Step", "Later steps get its output as {NAME}.", "step1, step2, ..."),
        Key("prompt", "Prompt", "{input} is the pipeline's input, {prev} the last output.", prose=True),
        Key("agent", "Agent", "A teammate of the workspace that it runs in.", "main", "agent"),
        Key("model", "Model", "", _OWN, "model"),
    ),
)
SKILL_SOURCE = Sheet(
    SkillSource,
    (
        Key("path", "Folder", "One that holds skills, starting with / or ~/."),
        Key("git", "Or git repository", "An https or ssh address."),
        Key("ref", "Branch or tag", "Or a full commit id.", "the default branch"),
        Key("enabled", "Enabled"),
    ),
)

_KIND = Key("kind", "Kind", "The protocol that it speaks.")
_PROVIDER = (
    Key("max_concurrent", "Calls at once", "Others queue.", "64, or 8 for a coding CLI", heading="Limits"),
    Key("context_window", "Context window", "In tokens, for each of its models.", "looked up"),
    Key("retries", "Retries", "After a failure that may pass."),
    Key("first_token_timeout", "Wait for a start", "How long the first token may take."),
    Key("stall_timeout", "Wait in a stall", "How long a reply may pause."),
    Key("vision", "Send images", "On: they are sent until a model rejects them."),
    Key("refusal_fallback", "Refusal fallback", "Anthropic may use another Claude model if one declines."),
    Key("prices.input", "Input", unset="looked up", heading="Prices, in dollars per million tokens"),
    Key("prices.output", "Output", unset="looked up"),
    Key("prices.cache_read", "Cache read", unset="as input"),
    Key("prices.cache_write", "Cache write", unset="as input"),
)
_PROGRAM = (
    Key("command", "Program", "A name on the runtime's PATH, or a full path."),
    Key("args", "Arguments", "Without shell quotes."),
    Key("env", "Variables", f"NAME=VALUE. A key goes to the secret store. {_REFERENCES}"),
)
_SANDBOX = (
    Key("sandbox", "Sandbox", "Off: it runs on the host, with all your rights.", heading="Access"),
    Key("read", "May read", "Paths that start with / or ~."),
    Key("write", "May write", "Paths that start with / or ~."),
    Key("network", "Network", "allowlist: only the hosts below. host: everything."),
    Key("allow_hosts", "Allowed hosts", "Such as example.com or *.example.com."),
)
API_PROVIDER = Sheet(
    ProviderSettings,
    (
        _KIND,
        Key("base_url", "Address", "Such as http://localhost:11434/v1.", "the vendor's"),
        Key("api_key_env", "Variable with a key", "The name of a variable of the runtime, not the key."),
        *_PROVIDER,
    ),
)
CLI_PROVIDER = Sheet(ProviderSettings, (_KIND, *_PROGRAM, *_PROVIDER))
WRAPPED_PROVIDER = Sheet(ProviderSettings, (_KIND, *_PROGRAM, *_SANDBOX, *_PROVIDER))

_SERVER = (
    Key("enabled", "Enabled", "Off: no agent is offered its tools.", heading="Use"),
    Key("timeout", "A call may take"),
    Key("idle_timeout", "Disconnect after", "This long without a call."),
)
_IN_ARGUMENTS = Key(
    "secrets_in_args", "Secrets in arguments", "On: other users of this machine can see them."
)
LOCAL_SERVER = Sheet(McpServer, (*_PROGRAM, _IN_ARGUMENTS, *_SANDBOX, *_SERVER))
REMOTE_SERVER = Sheet(
    McpServer,
    (
        Key("url", "Address", "Such as https://example.com/mcp."),
        Key("headers", "Headers", "NAME=VALUE. A key typed here goes to the secret store."),
        *_SERVER,
        Key("transport", "Transport", unset="sse if the address ends in /sse, or else http"),
        Key("oauth.client_id", "Client id", "", "clai registers itself", heading="Login: seldom needed"),
        Key("oauth.client_secret", "Client secret", "Store it under Secrets, and write ${NAME} here."),
        Key("oauth.issuer", "Issuer", "The only authorization server to trust."),
        Key("oauth.scopes", "Scopes", unset="those that the server suggests"),
        Key("oauth.redirect_uri", "Redirect address", "The one registered for the client id."),
        Key("oauth.grant", "Grant", "client_credentials needs no person."),
    ),
)
