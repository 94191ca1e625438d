from clai_tui.protocol import skills
from clai_tui.protocol.commands import Diagnose
from tests.support.agent import Puppet
from tests.support.home import results
from tests.support.model import bash, call
from tests.support.skills import system_prompt, write_skill


def test_an_agent_reads_and_runs_its_own_skills_and_no_others(home, tmp_path):
    source = tmp_path / "source"
    deploy = write_skill(
        source / ".claude/skills/deploy", "Use when: shipping", "Run {baseDir}/go.", "Safe Deploy"
    )
    write_skill(source / "other", "Not attached.")
    (source / "shared.sh").write_text("#!/bin/sh\necho shipped\n")
    (source / "shared.sh").chmod(0o755)
    (tmp_path / "private").write_text("private")
    (deploy / "go").symlink_to("../../../shared.sh")
    (deploy / "leak").symlink_to(tmp_path / "private")
    (deploy / "loop").symlink_to(".")
    (source / "linked").symlink_to(write_skill(tmp_path / "outside"))
    (write_skill(source / "torn") / "SKILL.md").write_text("---\nname: torn\n")
    home.configure(tables=f'[skill_sources.mine]\npath = "{source}"')
    agent = Puppet(home)
    agent.settings('skills = ["safe-deploy", "torn", "linked", "gone"]')

    loaded = agent.call("load_skill", name="Safe Deploy").text
    folder = loaded.split("\n")[0].removeprefix("Folder: ")
    assert f"Files: SKILL.md, go\n\nRun {folder}/go." in loaded
    assert "- safe-deploy: Use when: shipping" in system_prompt(home)
    assert "Run " not in system_prompt(home) and "Not attached" not in system_prompt(home)
    assert agent.run.status == "ok"
    torn, linked, gone = agent.run.notices
    assert (
        "torn/SKILL.md" in torn and "no closing" in torn and "leaves the source" in linked and "gone" in gone
    )

    allowed = [f"{folder}/go | grep shipped"]
    refused = [
        f"touch {folder}/new",
        f"echo x >> {folder}/go",
        f"mv {folder} {folder}2",
        f"cat {folder}/leak",
    ]
    assert agent.can(*allowed, *refused, f"ls {source}") == allowed
    assert agent.call("write_file", path=f"{folder}/go", content="x").denied
    assert agent.call("load_skill", name="other").is_error

    write_skill(deploy, "Edited.", "New step.", "Safe Deploy")
    agent.settings('shell = "off"\nskills = ["safe-deploy"]')
    assert "New step." in agent.call("read_file", path=f"{folder}/SKILL.md").text
    agent.settings(f'write = ["{folder}"]')
    assert agent.call("read_file", path=f"{folder}/SKILL.md").denied
    assert {"skill torn", "skill linked"} <= {finding.name for finding in home.call(Diagnose())}


def test_a_helper_has_only_the_skills_given_to_it(home):
    home.library_agent("ops", 'shell = "full"\nskills = ["log-triage"]')
    home.workspace(toml='[agent]\nskills = ["status-report"]\n[team.ops]')
    home.start()
    copies = home.paths.data / "attached-skills"
    script = f"printf 'fail 1\\nfail 22\\nok\\n' | sh {copies}/log-triage/scripts/patterns.sh; ls {copies}"
    home.model.on("go", call("delegate", agent="ops", task="triage"), "done")
    home.model.on("triage", bash(script), lambda prompt: prompt.texts("tool")[-1])
    (said,) = results(home.run())
    assert "2  fail 1" in said and "log-triage" in said and "status-report" not in said

    assert home.json("skill", "attach", "Code Review", "-w", "work", "-a", "ops") == [
        "log-triage",
        "code-review",
    ]
    assert home.json("skill", "show", "code-review")["used_by"] == ["work/ops"]
    assert "research-notes" in home.clai("skill", "attach", "reserch-notes", "-w", "work", code=2).stderr
    assert home.call(skills.DetachSkills("work", ["code-review"], "ops")) == ["log-triage"]
    assert "library" in home.clai("skill", "detach", "log-triage", "-w", "work", "-a", "ops", code=2).stderr
    listed = [(each.name, each.problem) for each in home.call(skills.ListSkills())]
    assert listed == [
        (name, None) for name in ("code-review", "log-triage", "research-notes", "status-report")
    ]


def test_a_source_that_an_agent_can_write_changes_only_when_the_operator_updates_it(home):
    agent = Puppet(home)
    agent.settings('skills = ["notes"]')
    write_skill(agent.folder / "skills/notes", "The first text.")
    write_skill(agent.folder / "skills/bare", "")
    added = home.start().clai("skill", "add", agent.folder / "skills", "--name", "own").stderr
    assert "an agent can write here" in added and "bare is broken" in added

    agent.sh("sed -i s/first/second/ skills/notes/SKILL.md")
    home.call(skills.UpdateSkillSources())
    home.run("hello")
    assert "The first text." in system_prompt(home)
    home.call(skills.UpdateSkillSources("own"))
    home.run("hello")
    assert "The second text." in system_prompt(home)

    write_skill(home.root / "elsewhere/notes", "Not for agents.")
    agent.sh(f"rm -r skills; ln -s {home.root}/elsewhere skills")
    (source,) = home.call(skills.UpdateSkillSources("own"))
    assert (source.state, source.skills) == ("failed", 0) and "could have made the link" in source.detail
