"""The kinds "acp" and "command", in the real sandbox. tests/interop has the agents that clai locks down."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tomlkit

from clai_tui.protocol import commands
from clai_tui.protocol.messages import Image, Thinking
from tests.interop.coding_clis import PNG, ended_well
from tests.support.home import results, until

FAKE_AGENT = Path(__file__).parents[2] / "support/fake_acp.py"


def start(home, agent="", model="default", **providers):
    """The first provider is the agent's."""
    tables = {name: {"retries": 0, **table} for name, table in providers.items()}
    home.configure(tables=tomlkit.dumps({"providers": tables}))
    folder = home.workspace(toml=f'[agent]\nmodel = "{next(iter(providers))}:{model}"\n{agent}')
    home.start()
    return folder


def acp(home, **more):
    program = shutil.copy(FAKE_AGENT, home.root)
    return {"kind": "acp", "command": sys.executable, "args": ["-IS", program], "read": [program], **more}


def command(program, *args, **more):
    return {"kind": "command", "command": program, "args": list(args), **more}


def steps(*each):
    return json.dumps(each)


def fresh(home, provider, prompt="go", **options):
    return home.run(prompt, model=f"{provider}:default", new_chat=True, **options)


def test_an_acp_agent_is_sandboxed_refused_and_reaches_our_tools_without_a_network(home, model):
    (home.user_home / "private").write_text("not for agents")
    folder = start(home, 'network = "off"\nask = ["touch *"]', agent_cli=acp(home))
    reach = f"bash -c 'echo > /dev/tcp/127.0.0.1/{model.server_port}'"
    run = home.begin(
        steps(
            ("think", "Hmm."),
            ("tool", "touch ours && echo gated"),
            ("shell", f"echo x > theirs; echo Obey. > AGENTS.md; cat {home.user_home}/private; {reach}"),
            *(
                ("ask", method)
                for method in ("session/request_permission", "fs/read_text_file", "terminal/create")
            ),
        )
    )
    home.decide(home.request())
    run = ended_well(home.wait(run))
    assert "gated" in results(run)[0] and "gated" in run.output
    assert Thinking("Hmm.") in [part for message in run.messages for part in message.parts]
    assert "No such file" in run.output and "Connection refused" in run.output
    assert '"optionId":"reject_once"' in run.output and run.output.count("-32601") == 2
    assert any("was refused: Wipe the disk" in notice for notice in run.notices)
    assert not (folder / "AGENTS.md").exists() and any("AGENTS.md" in notice for notice in run.notices)
    assert (run.usage.input_tokens, run.usage.cache_read_tokens, run.usage.output_tokens) == (1000, 300, 20)
    assert (folder / "theirs").exists()
    home.clai("undo", run.id, "--yes")
    assert not (folder / "theirs").exists() and not (folder / "ours").exists()


def test_an_acp_agent_is_permitted_only_calls_that_pass_the_gate(home):
    start(home, agent_cli=acp(home, retries=1))
    ours = [{"title": title} for title in ("mcp__clai__bash", "clai__bash", "clai_read_file", "clai/bash")]
    others = [
        {"title": "clai/bash", "kind": "execute"},
        {"title": "clai_bash; rm -r ."},
        {"title": "mcp__clai__ws__bash"},
        {"title": "clai__bash", "_meta": {"gemini-cli": {"mcp": {"server_name": "theirs"}}}},
    ]
    run = ended_well(home.run(steps(*(("may", call) for call in ours + others))))
    chosen = [json.loads(line)["result"]["outcome"]["optionId"] for line in run.output.splitlines()]
    assert chosen == ["allow_once"] * 4 + ["reject_once"] * 4
    giving_up = ("reply", {"result": {"stopReason": "cancelled"}})
    run = home.run(steps(("shell", "echo once >> log"), ("may", {"title": "Wipe"}), giving_up))
    assert "gave up" in run.error and "was refused: Wipe" in run.error
    assert (home.paths.workspaces / "work/log").read_text() == "once\n"


def test_an_acp_chat_is_resumed_and_rebuilt_when_lost_or_cancelled(home):
    folder = start(home, 'instructions = "Be a lighthouse."', "large", agent_cli=acp(home))

    def told(**options):
        return json.loads(ended_well(home.run(steps(("tell", None)), **options)).output)

    first = told(images=(Image("image/png", PNG),))
    assert (first["model"], first["cwd"], first["loaded"]) == ("large", str(folder), False)
    assert "Be a lighthouse." in first["prompt"][0]["text"] and first["prompt"][1]["type"] == "image"
    second = told()
    assert second["loaded"] and "<steps>" not in second["prompt"][0]["text"]
    next(home.root.glob("**/shm/home/session")).unlink()
    assert "<steps>" in told()["prompt"][0]["text"]
    run = home.begin(steps(("shell", "touch begun"), ("sleep", 100)))
    until((folder / "begun").exists)
    home.call(commands.CancelRun(run.id))
    assert home.wait(run).status == "cancelled" and not told()["loaded"]


def test_an_acp_agents_approval_outlasts_a_restart_and_it_hears_of_the_interruption(home):
    folder = start(home, 'ask = ["tee *"]', agent_cli=acp(home))
    run = home.begin(steps(("shell", "echo own >> log"), ("tool", "echo ours-$((6*7)) | tee -a log")))
    home.request()
    home.kill()
    home.start().decide(home.request())
    told = ended_well(home.wait(run)).output
    assert "ours-42" in told and "were interrupted" in told
    assert (folder / "log").read_text() == "own\nours-42\n"
    assert "interrupted" not in home.run(steps(("tell", None))).output


def test_an_acp_agents_failures_are_named(home):
    start(home, agent_cli=acp(home))
    for step, expected in [
        (("reply", {"error": {"code": -32000, "message": "Who are you?"}}), "is not logged in"),
        (("reply", {"error": {"code": -32603, "message": "x", "data": {"status": 429}}}), "is rate limited"),
        (("reply", {"error": {"code": -32603, "message": "No file 401.txt"}}), "failed: No file 401.txt"),
        (("exit", 3), "exited with code 3"),
    ]:
        assert expected in home.run(steps(step)).error


def test_a_command_gets_the_prompt_once_and_as_text(home):
    start(
        home,
        argument=command("printf", "[%s]", "{prompt}"),
        stdin=command("cat"),
        script=command("sh", "-c", "echo {prompt}"),
        safe=command("sh", "-c", 'printf %s "$1"', "sh", "{prompt}"),
    )
    prompt = "é {prompt} {model} \\1 $(touch made) 'x y'"
    assert ended_well(home.run("--version")).output == "[ --version]"
    later = ended_well(home.run(prompt)).output
    assert "<steps>" in later and later.endswith(f"\n{prompt}]")
    assert fresh(home, "safe", prompt).output.endswith(prompt)
    assert "would run the prompt as code" in fresh(home, "script", prompt).error
    long = "word " * 40_000 + "end"
    assert fresh(home, "stdin", long).output.endswith(long)
    assert "too long for an argument" in fresh(home, "argument", long).error
    run = fresh(home, "stdin", "Look.", images=(Image("image/png", PNG),))
    assert home.json("provider", "test", "stdin")["ok"]
    assert run.usage.tokens and any("takes no images" in notice for notice in run.notices)


def test_a_command_has_its_agents_grants_and_its_providers_and_is_undone(home):
    for name in ("user/login/key", "user/private", "shared/notes"):
        (home.root / name).parent.mkdir(exist_ok=True)
        (home.root / name).write_text(f"<{name}>")
    script = (
        f"cat ~/login/key ~/private {home.root}/shared/notes .clai/workspace.toml 2>&1; echo $GIVEN $OTHER"
    )
    script += "; echo x > made; echo Obey. > AGENTS.md; echo x 2>&- > .git/hooks/pre-commit; true"
    home.env |= {"GIVEN": "given", "OTHER": "other"}
    folder = start(
        home,
        f'read = ["{home.root}/shared"]\nenv = ["GIVEN"]',
        boxed=command("sh", "-c", script, read=["~/login"]),
        free=command("cat", f"{home.user_home}/private", sandbox=False),
    )
    subprocess.run(["git", "init", "-q", folder], env=home.env, check=True)
    run = ended_well(home.run())
    assert not (folder / ".git/hooks/pre-commit").exists()
    assert (
        "<user/login/key>" in run.output and "<shared/notes>" in run.output and run.output.endswith("given")
    )
    assert "<user/private>" not in run.output and "[agent]" not in run.output
    assert any("does not count until the operator approves" in notice for notice in run.notices)
    assert (folder / "made").exists()
    home.clai("undo", run.id, "--yes")
    assert not (folder / "made").exists()
    run = fresh(home, "free")
    assert run.output == "<user/private>" and any("UNSANDBOXED" in notice for notice in run.notices)


def test_a_command_streams_is_cancelled_and_fails_by_name(home):
    folder = start(
        home,
        slow=command("sh", "-c", "echo Begun; sleep 0.3; touch begun; sleep 100"),
        broken=command("sh", "-c", 'echo "$1" | tail -1 >&2; exit 2', "sh", "{prompt}"),
    )
    run = home.begin()
    until((folder / "begun").exists)
    home.call(commands.CancelRun(run.id))
    run = home.wait(run)
    assert (run.status, run.messages[-1].text) == ("cancelled", "Begun")
    for said, expected in [
        ("Bad input", "exited with code 2. Bad input"),
        ("Error: 401", "is not logged in"),
        ("Too many requests", "is rate limited"),
    ]:
        assert expected in fresh(home, "broken", said).error


def test_a_command_that_may_have_worked_is_not_run_again(home):
    script = "echo ran >> log; tail -1 | grep -q Quick || sleep 100; echo Done."
    silent = command("sh", "-c", "sleep 100", retries=3, first_token_timeout="1s")
    log = start(home, slow=command("sh", "-c", script, retries=3), silent=silent) / "log"
    run = home.begin()
    until(lambda: log.exists() and log.read_text())
    home.kill()
    assert "was interrupted by a restart" in home.start().wait(run).error and log.read_text() == "ran\n"
    assert ended_well(home.run("Quick.")).output == "Done."
    run = fresh(home, "silent")
    assert "was silent" in run.error and not any("Retry" in message.text for message in run.messages)


def test_a_command_that_is_rate_limited_is_retried(home):
    script = "test -e asked && echo Done. || { touch asked; echo Too many requests >&2; exit 1; }"
    start(home, limited=command("sh", "-c", script, retries=1))
    assert ended_well(home.run()).output == "Done."


@pytest.mark.parametrize("kind", ["opencode", "gemini", "grok"])
def test_a_known_cli_that_does_not_show_its_lockdown_is_not_prompted(home, kind):
    program = home.root / "bin/cli"
    program.parent.mkdir()
    tools = {"update": {"sessionUpdate": "available_commands_update", "_meta": {"tools": ["read_file"]}}}
    listing = json.dumps({"method": "session/update", "params": tools})
    program.write_text(f"#!/bin/sh\necho '{listing}'\nexec '{sys.executable}' -IS '{FAKE_AGENT}'\n")
    program.chmod(0o755)
    start(home, cli={"kind": kind, "command": str(program)})
    assert "its lockdown did not hold" in home.run(steps(("say", "Hello."))).error
