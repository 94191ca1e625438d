from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from clai_tui.agent.compaction import first_kept
from clai_tui.agent.conversation import Conversation
from clai_tui.agent.history import for_model
from clai_tui.protocol.messages import Summary, Thinking, ToolCall, ToolResult
from tests.support.streams import message

lengths = st.integers(0, 3000)


@given(st.lists(lengths | st.lists(st.none() | lengths, max_size=3), min_size=1), st.integers(0, 5000))
def test_no_call_is_parted_from_its_result_and_an_unread_message_stays(script, room):
    stored = []
    for n, step in enumerate(script):
        if isinstance(step, int):
            stored.append(message("user", "x" * step))
        else:
            stored.append(message("assistant", *(ToolCall(f"{n}.{i}", "t", "{}") for i in range(len(step)))))
            stored += [
                message("tool", ToolResult(f"{n}.{i}", "x" * size)) for i, size in enumerate(step) if size
            ]
    steps = for_model(stored)
    kept = steps[first_kept(steps, "r", room) :]
    assert [c.id for m in kept for c in m.calls] == [r.call for m in kept for r in m.results]
    assert kept or steps[-1].role != "user"


def test_thinking_of_ended_turns_is_not_replayed_after_a_summary():
    thought = Thinking("hm", {"signature": "s"})
    ended = replace(message("assistant", thought, "a"), run="earlier")
    under_way = message("assistant", thought, "b")
    conversation = Conversation()
    conversation.add([ended, under_way, replace(message("notice"), summary=Summary("s", kept=2))])
    assert [thought in step.parts for step in conversation.steps] == [False, True]
