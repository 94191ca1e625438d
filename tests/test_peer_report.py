from benchmarks.peers.report import markdown


def table(*samples):
    """Each sample is a contestant, a way, and its figures or an error."""
    rows = [
        {
            "contestant": name,
            "scenario": "any",
            "way": way,
            "error" if isinstance(got, str) else "figures": got,
        }
        for name, way, got in samples
    ]
    versions = {"codex": "1", "hermes": "2"}
    return markdown({"machine": "here", "versions": versions, "plan": {"streams": 50}, "samples": rows})


def test_the_yardstick_is_the_median_of_the_best_peers_best_way():
    shown = table(
        ("clai", "up", {"prompt": 1.2}),
        ("codex", "alone", {"prompt": 9}),
        ("hermes", "slow", {"prompt": 12}),
        *(("hermes", "quick", {"prompt": seconds}) for seconds in (1, 2, 30)),
    )
    assert "| 9.00 | 2.00 | 1.20 | 0.60 × Hermes | 0.5 **missed** |" in shown


def test_a_way_that_failed_gives_no_figure_and_is_listed():
    shown = table(
        ("clai", "up", {"prompt": 1}),
        ("codex", "alone", {"prompt": 4}),
        ("codex", "remote", {"prompt": 1}),
        ("codex", "remote", "the reply is incomplete"),
    )
    assert "| 4.00 | 1.00 | 0.25 × Codex | 0.5 |" in shown
    assert "codex (remote) failed `any`: the reply is incomplete" in shown


def test_a_peer_that_queues_its_streams_is_no_yardstick_for_memory():
    shown = table(
        ("clai", "API", {"streams_peak": 100, "streams_wall": 11, "at_once": 50}),
        ("codex", "API", {"streams_peak": 250, "streams_wall": 13, "at_once": 50}),
        ("hermes", "API", {"streams_peak": 150, "streams_wall": 90, "at_once": 6}),
    )
    assert "| 250 | 150† | 100 | 0.40 × Codex | 0.5 |" in shown
    assert "| 1.10 × the ideal | 1.05 **missed** |" in shown
