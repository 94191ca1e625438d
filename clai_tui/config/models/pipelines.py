"""`[[pipelines.NAME]]` in config.toml."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from clai_tui.config.errors import KeyPath, suggestion
from clai_tui.config.models.values import BadValue, Settings
from clai_tui.config.names import NAME_RULE, is_name
from clai_tui.config.step_templates import BUILT_IN, names_in, unknown_names

MOST_STEPS = 100


class Step(Settings, frozen=True):
    name: str = ""
    """Unset: step1, step2 and so on."""
    prompt: str = "{prev}"
    """May use {input}, {prev} and an earlier step's {name}."""
    model: str | None = None
    """Unset: as for any turn."""
    agent: str | None = None
    """A teammate. Unset: the main agent."""

    def __post_init__(self) -> None:
        if self.name in BUILT_IN:
            raise BadValue("name", f'a step cannot be called "{self.name}"; {{{self.name}}} is built in')
        if self.name and not is_name(self.name):
            raise BadValue("name", f'"{self.name[:80]}" cannot name a step; {NAME_RULE}')
        if self.agent is not None and not is_name(self.agent):
            raise BadValue("agent", f'"{self.agent[:80]}" cannot name a teammate; {NAME_RULE}')
        if not self.prompt.strip():
            raise BadValue("prompt", "the prompt is empty")


def named(steps: Sequence[Step]) -> tuple[Step, ...]:
    return tuple(replace(step, name=step.name or f"step{n}") for n, step in enumerate(steps, 1))


def takes_input(steps: Sequence[Step]) -> bool:
    return "prev" in names_in(steps[0].prompt) or any("input" in names_in(step.prompt) for step in steps)


def pipeline_mistakes(pipelines: Mapping[str, Sequence[Step]]) -> Iterator[tuple[KeyPath, str]]:
    for name, steps in pipelines.items():
        if not 0 < len(steps) <= MOST_STEPS:
            yield ("pipelines", name), f"pipelines.{name} must have from 1 to {MOST_STEPS} steps"
        else:
            for path, cause in _step_mistakes(named(steps)):
                yield ("pipelines", name, *path), f"pipelines.{name}: {cause}"


def _step_mistakes(steps: Sequence[Step]) -> Iterator[tuple[KeyPath, str]]:
    names = [step.name for step in steps]
    for position, step in enumerate(steps):
        known = (*BUILT_IN, *names[:position])
        if step.name in known:
            yield (position, "name"), f'two steps are called "{step.name}"'
        for unknown in dict.fromkeys(unknown_names(step.prompt, known)):
            if unknown in names:
                cause = "which has not run by then"
            else:
                cause = "which is unknown (for the text itself, put a backslash before it)"
                cause += suggestion(unknown, known)
            yield (position, "prompt"), f'the step "{step.name}" uses {{{unknown}}}, {cause}'
