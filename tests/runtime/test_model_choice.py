import pytest

from clai_tui.config.mistakes import convert
from clai_tui.config.models.agent import AgentSettings
from clai_tui.config.models.home import HomeSettings
from clai_tui.protocol.errors import UsageError
from clai_tui.runtime.model_choice import choose_model
from tests.support.model import call


def choose(prompt, *patterns, own=None, explicit=None, default="p:default"):
    routes = [{"match": pattern, "model": f"p:route{n}"} for n, pattern in enumerate(patterns, 1)]
    table = {"default_model": default, "routes": routes, "providers": {"p": {"kind": "openai"}}}
    return choose_model(convert(table, HomeSettings), AgentSettings(model=own), explicit, prompt)


def test_an_explicit_choice_beats_the_agents_model_then_the_first_route_then_the_default():
    routes = ("^never", r"\bübersetze\b", "das")
    assert choose("ÜBERSETZE das", *routes, own="p:own", explicit="p:x") == ("p:x", "chosen")
    assert choose("ÜBERSETZE das", *routes, own="p:own") == ("p:own", "the agent's model")
    assert choose("ÜBERSETZE das", *routes) == ("p:route2", r"route 2: \bübersetze\b")
    assert choose("hello", *routes) == ("p:default", "default_model")
    with pytest.raises(UsageError, match="No route matches"):
        choose("hello", *routes, default=None)


def test_routes_see_both_ends_of_a_huge_prompt_and_a_runaway_one_is_passed_over():
    filler = "a" * 4_000_000
    assert choose(f"{filler} translate", "translate$").model == "p:route1"
    assert choose(f"translate {filler}", "^translate").model == "p:route1"
    choice = choose(f"{filler}!", "(a|aa)+$", "!")
    assert choice == ("p:route2", "route 2: ! (route 1 took too long to match)")


def test_runs_follow_routes_and_the_default_as_they_are_now_and_record_the_rule(home, model):
    home.configure(tables='[[routes]]\nmatch = "summari[sz]e"\nmodel = "local:small"')
    home.library_agent("writer")
    home.workspace(toml="[team.writer]")
    model.on("hand over", call("delegate", agent="writer", task="Summarise it"), "done")
    run = home.start().run("hand over")
    assert (run.model, run.model_rule) == ("local:scripted", "default_model")
    assert (run.tasks[0].model, run.tasks[0].model_rule) == ("local:small", "route 1: summari[sz]e")
    assert "small" in [prompt.body["model"] for prompt in model.prompts]
    home.paths.config_file.write_text(home.paths.config_file.read_text().replace(":scripted", ":newer"))
    assert home.run("hello").model == "local:newer"


@pytest.mark.parametrize(
    ("pattern", "cause"), [("(a", "not a regular expression"), ("\\ba", "single quotes")]
)
def test_check_names_the_line_of_a_bad_route(home, pattern, cause):
    good = '[[routes]]\nmatch = "a"\nmodel = "local:a"'
    home.configure(tables=f'{good}\n[[routes]]\nmodel = "local:b"\nmatch = "{pattern}"')
    done = home.clai("check", code=2)
    assert "config.toml:12: " in (said := done.stdout + done.stderr) and cause in said
