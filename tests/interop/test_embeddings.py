"""The real embedding model, through the real runtime."""

from benchmarks.recall import misses, questions, write_notes
from clai_tui.protocol.memory import Recall
from tests.interop.conftest import INSTALLED


def test_the_default_model_finds_paraphrases_and_passes_over_unrelated_prompts(home):
    assert (INSTALLED / "huggingface/installed").exists(), "run scripts/install-interop first"
    home.env["HF_HUB_CACHE"] = str(INSTALLED / "huggingface")
    rows, unrelated = questions()
    memory = home.workspace() / "memory"
    write_notes(memory, rows, routine=300)
    (memory / "chinese.md").write_text("生产数据库的密码每月轮换一次")
    home.clai("memory", "sync", "-w", "work")

    def recall(query):
        return home.call(Recall(query, "work", 3))

    worded, worded_uninjected, paraphrased, paraphrased_uninjected, false_alarms = (
        share for _, share in misses(recall, rows, unrelated)
    )
    assert worded == worded_uninjected == 0
    assert paraphrased <= 10 and paraphrased_uninjected <= 30 and false_alarms <= 5
    assert home.json("recall", "-w", "work", "Is the pet scared of storms?")[0]["path"] == "memory/4.md"
    assert [hit.path for hit in recall("数据库的密码是什么") if hit.relevant] == ["memory/chinese.md"]
    assert not any(hit.relevant for hit in recall("请写一首关于大海的诗"))
