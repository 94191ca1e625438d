import sys

import pytest

from tests.soak.soak import growth, soaking


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
def test_nothing_is_lost_or_done_twice_under_every_kind_of_fault(tmp_path_factory):
    with soaking(tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("outside"), seed=1) as soak:
        soak.home.clock.step(120)
        for _ in range(3):
            soak.round(soak.kill)
        soak.round(soak.step_clock)
        before = soak.footprint()
        for mishap in soak.mishaps():
            soak.round(mishap)
        assert growth(before, soak.footprint()) + soak.findings() == []
        assert soak.counts["effects"] and soak.counts["slots"] and soak.counts["runs ok"]
