import shutil
import sys

import pytest

from clai_tui.config.models.embeddings import EmbeddingSettings
from clai_tui.config.models.provider import ProviderSettings
from clai_tui.memory import embeddings
from clai_tui.memory.onnx_support import onnx_problem
from tests.support.memory_index import embedding_server, eventually, serving, workers

pytestmark = pytest.mark.anyio
PARAPHRASE = "Is the pet scared of storms?"


@pytest.fixture
def server(monkeypatch, tmp_path):
    with embedding_server() as server:
        monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache/hub"))
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("no_proxy", "*")
        yield server


def use(notes, server, model="local:first", **home):
    providers = {"local": ProviderSettings("openai", f"{server.url}/v1")}
    notes.configure({"providers": providers, **home}, model=model)


async def test_an_endpoint_finds_paraphrases_and_is_sent_only_what_changed(tmp_path, server):
    async with serving(tmp_path) as notes:
        use(notes, server)
        long = "".join(f"Line {number} of the minutes says little.\n" for number in range(100))
        notes.write("dog.md", "The dog is afraid of thunder. hunter2")
        notes.write("long.md", long)
        assert await notes.names(PARAPHRASE) == []
        assert (await notes.index.sync("work")).unembedded == 0
        assert await notes.names(PARAPHRASE, relevant_only=True) == ["dog.md"]
        assert {request[:2] for request in server.requests} == {("/v1/embeddings", "Bearer dummy-key")}
        assert "hunter2" not in str(server.requests)

        server.requests.clear()
        notes.write("long.md", f"{long}One more line.")
        await notes.index.sync("work")
        assert [len(request["input"]) for *_, request in server.requests] == [1]

        use(notes, server, "local:second")
        await notes.index.sync("work", rebuild=False)
        assert await notes.names(PARAPHRASE, relevant_only=True) == ["dog.md"]
        await notes.index.sync("work", rebuild=True)
        assert await notes.names(PARAPHRASE, relevant_only=True) == ["dog.md"]
        shutil.rmtree(notes.paths.state / "memory-index")
        assert (await notes.index.sync("work")).unembedded == 0

        server.status = 500
        assert await notes.names("thunder") == ["dog.md"]
        assert "answered 500" in notes.index.status().problem
    assert not workers()


async def test_backfill_yields_to_runs_and_the_worker_exits_when_idle(tmp_path, server, monkeypatch):
    monkeypatch.setattr(embeddings, "TICK_SECONDS", 0.01)
    monkeypatch.setattr(embeddings, "IDLE_SECONDS", 0.05)
    monkeypatch.setattr(embeddings, "_BETWEEN_LOADS", 0.5)
    async with serving(tmp_path) as notes:
        use(notes, server)
        notes.busy = True
        for number in range(30):
            notes.write(f"{number}.md", f"Minutes of meeting {number}")
        notes.write("dog.md", "The dog is afraid of thunder.")
        await notes.index.sync("work", vectors=False)
        await eventually(lambda: notes.index.status().state == "embedding")
        assert len(server.requests[1][2]["input"]) == 4 and notes.index.status().total == 31
        notes.busy = False
        await eventually(lambda: notes.index.status().state == "idle" and not workers())

        monkeypatch.setattr(embeddings, "IDLE_SECONDS", 60)
        assert await notes.names(PARAPHRASE) == []
        assert await notes.names(PARAPHRASE, 1, patience=60) == ["dog.md"]
        workers()[0].kill()
        assert await notes.names("thunder", 1) == ["dog.md"]


async def test_without_a_model_keywords_answer_and_the_cause_is_kept(tmp_path, server, monkeypatch):
    async with serving(tmp_path) as notes:
        notes.write("dog.md", "The dog is afraid of thunder.")

        async def problem():
            assert (await notes.index.sync("work")).unembedded == 1
            assert await notes.names("thunder") == ["dog.md"]
            return notes.index.status().problem

        use(notes, server, enabled=False)
        assert await problem() is None and notes.index.status().state == "off"
        use(notes, server, "absent:model")
        assert 'no provider "absent"' in await problem()
        if onnx_problem():  # it would hide the other causes
            return
        notes.configure(model=str(tmp_path))
        assert "must hold model.onnx" in await problem()
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
        notes.configure()
        assert "HF_HUB_OFFLINE" in await problem()
        assert server.requests == []
        monkeypatch.delenv("HF_HUB_OFFLINE")
        assert "could not be downloaded" in await problem()


async def test_without_onnxruntime_the_cure_is_named_at_once_and_a_server_still_embeds(
    tmp_path, server, monkeypatch, request
):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    onnx_problem.cache_clear()
    request.addfinalizer(onnx_problem.cache_clear)
    async with serving(tmp_path) as notes:
        notes.configure()
        (finding,) = notes.index.findings()
        assert "onnxruntime is missing" in finding.detail and not finding.fix
        assert ("with Python 3.14 brings recall by meaning" in finding.detail) == (
            sys.version_info >= (3, 15)
        )
        notes.write("dog.md", "The dog is afraid of thunder.")
        assert (await notes.index.sync("work")).unembedded == 1 and not workers()
        assert await notes.names("thunder") == ["dog.md"]
        use(notes, server)
        assert (await notes.index.sync("work")).unembedded == 0 and not notes.index.findings()


async def test_without_a_sandbox_no_worker_starts_and_keywords_answer(tmp_path, server):
    async with serving(tmp_path) as notes:
        use(notes, server)
        notes.sandbox.problem = "bubblewrap is not installed"
        notes.write("dog.md", "The dog is afraid of thunder.")
        assert (await notes.index.sync("work")).unembedded == 1
        assert "needs the sandbox" in notes.index.status().problem and not server.requests
        assert await notes.names("thunder") == ["dog.md"]


def test_a_model_that_names_no_source_is_refused():
    with pytest.raises(ValueError, match="provider:model"):
        EmbeddingSettings(model="nomic-embed-text")
