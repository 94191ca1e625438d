import os

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from clai_tui.config.masking import Masker
from clai_tui.memory.notes import fact_path, run_note, without_secrets
from clai_tui.memory.vault import KEPT_VERSIONS, Vault, is_note, note_path
from clai_tui.protocol.errors import NotFound, UsageError
from clai_tui.protocol.runs import Run
from tests.support.clock import START


def test_a_note_is_never_written_over_or_through_a_link(tmp_path):
    vault, outside = Vault(tmp_path.resolve()), tmp_path / "outside.md"
    assert vault.create("memory/a.md", "first") and not vault.create("memory/a.md", "second")
    (tmp_path / "memory/link.md").symlink_to(outside)
    assert not vault.create("memory/link.md", "text") and not outside.exists()
    os.mkfifo(tmp_path / "memory/pipe.md")
    (tmp_path / "memory/wide.md").write_text("text", "utf-16")
    for name in ("link", "pipe", "wide"):
        with pytest.raises(UsageError):
            vault.read(f"memory/{name}.md")
    assert vault.read("memory/a.md") == "first"


def test_a_workspace_that_is_gone_is_not_made_again(tmp_path):
    with pytest.raises(NotFound):
        Vault(tmp_path.resolve() / "gone").create("memory/runs/a.md", "text")
    assert not list(tmp_path.iterdir())


def test_earlier_versions_are_bounded_and_can_be_erased(tmp_path):
    vault = Vault(tmp_path.resolve())
    for n in range(KEPT_VERSIONS + 2):
        vault.keep_version("memory/a.md", b"%d" % n)
    kept = [path.read_text() for path in sorted(tmp_path.glob("memory/.history/a.md/*"))]
    assert kept == [str(n) for n in range(2, KEPT_VERSIONS + 2)]
    vault.create("memory/a.md", "last")
    vault.remove("memory/a.md", forever=True)
    assert not [path for path in tmp_path.rglob("*.md") if path.is_file()]


@pytest.mark.parametrize("typed", ["../a.md", "/etc/a.md", "runs/../../a", ".history/a.md", "", "a\0b"])
def test_only_paths_of_notes_are_taken(typed):
    with pytest.raises(UsageError):
        note_path(typed)


def test_a_private_key_is_masked_whole():
    key = "-----BEGIN RSA PRIVATE KEY-----\nMIIEow+/\nabc==\n-----END RSA PRIVATE KEY-----"
    assert without_secrets(f"Use {key} today.", Masker()) == "Use [secret] today."


@given(st.text(), st.lists(st.text(min_size=1), max_size=3))
def test_any_text_gives_a_note_with_valid_front_matter(text, files):
    run = Run(
        id="1e234567", workspace="w", chat="c", created_at=START, finished_at=START, output=text, model=text
    )
    head = run_note(run, text, files, START.tzinfo, Masker()).split("\n---\n")[0]
    assert yaml.safe_load(head)["run"] == "1e234567" and is_note(fact_path(text))
