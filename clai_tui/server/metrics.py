"""`GET /metrics`, for Prometheus."""

from collections.abc import Iterable, Iterator
from datetime import date

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from clai_tui.server.context import Context

_Samples = Iterable[tuple[Iterable[str], float]]


async def answer(context: Context, scope: Scope, receive: Receive, send: Send) -> None:
    await Response(generate_latest(_Fleet(context)), media_type=CONTENT_TYPE_PLAIN_0_0_4)(
        scope, receive, send
    )


class _Fleet(Collector):
    def __init__(self, context: Context) -> None:
        self._runtime = context.runtime
        self._tally = context.tally

    def collect(self) -> Iterator[Metric]:
        yield from self._status()
        yield from self._workspaces()
        yield from self._schedules()
        refusals = [([str(status)], count) for status, count in self._tally.refusals.items()]
        yield _family("api_refusals_total", "Requests that the TCP listener turned away.", "status", refusals)

    def _status(self) -> Iterator[Metric]:
        status = self._runtime.fleet.status()
        yield _family("info", "The runtime's version.", "version", [([status.version], 1)])
        last_tick = status.last_tick_at.timestamp() if status.last_tick_at else 0
        for name, meaning, value in (
            ("start_time_seconds", "When the runtime started.", status.started_at.timestamp()),
            ("scheduler_tick_time_seconds", "When the scheduler last looked at the clock.", last_tick),
            ("enabled", "0 while config.toml has enabled = false.", status.enabled),
            ("problems", "Standing problems, such as broken settings or a full disk.", len(status.problems)),
            ("workspaces", "Workspaces.", status.workspaces),
            ("runs_active", "Runs that are queued or running.", status.running),
            ("requests_waiting", "Requests that wait for a person.", status.waiting),
            ("cost_today_usd", "Spent today.", status.today.cost_usd),
        ):
            yield _family(name, meaning, "", [([], value)])

    def _workspaces(self) -> Iterator[Metric]:
        attention = [([c.name], c.needs_attention) for c in self._runtime.fleet.cards().values()]
        yield _family("workspace_needs_attention", "1 while it calls for a person.", "workspace", attention)
        yield _family("runs_total", "Runs that ended.", "workspace outcome", self._tally.runs.items())
        spent = self._runtime.store.spending.report("workspace", None, date.min)
        calls, cost = [([r.key], r.calls) for r in spent], [([r.key], r.usage.cost_usd) for r in spent]
        tokens = [([r.key, "input"], r.usage.input_tokens) for r in spent]
        tokens += [([r.key, "output"], r.usage.output_tokens) for r in spent]
        yield _family("model_calls_total", "Calls to models.", "workspace", calls)
        yield _family("tokens_total", "Tokens, cached ones included.", "workspace direction", tokens)
        yield _family("cost_usd_total", "Spent on models with a known price.", "workspace", cost)

    def _schedules(self) -> Iterator[Metric]:
        schedules = {(s.workspace, s.name): s for s in self._runtime.scheduler.infos(None)}.items()
        enabled = [(key, s.enabled and not s.problem) for key, s in schedules]
        last = [(key, s.last_run_at.timestamp()) for key, s in schedules if s.last_run_at]
        yield _family("schedule_enabled", "0 while it is paused or broken.", "workspace schedule", enabled)
        yield _family("schedule_last_run_time_seconds", "When it last ran.", "workspace schedule", last)


def _family(name: str, meaning: str, labels: str, samples: _Samples) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"clai_{name}", meaning, labels=labels.split())
    for values, amount in samples:
        family.add_metric(list(values), amount)
    return family
