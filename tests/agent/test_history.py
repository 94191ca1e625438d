from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from clai_tui.agent.history import for_model
from clai_tui.protocol.messages import Message, Text, ToolCall, ToolResult


def message(role, *parts):
    return Message(id=1, chat="c", run="r", role=role, parts=parts, at=datetime(2027, 1, 1, tzinfo=UTC))


@given(st.lists(st.booleans(), max_size=5), st.randoms())
def test_every_call_is_followed_by_one_result_whatever_was_stored(answered, random):
    calls = [ToolCall(str(n), "bash", "{}") for n in range(len(answered))]
    later = [
        message("tool", ToolResult(c.id, "real")) for c, done in zip(calls, answered, strict=True) if done
    ]
    later += [message("user", Text("meanwhile")), message("notice", Text("for people"))]
    later += [message("command", ToolCall("check", "bash", "{}")), message("tool", ToolResult("check", "0"))]
    random.shuffle(later)

    reply, *results, user = for_model([message("assistant", *calls), *later])

    assert (reply.role, user.text) == ("assistant", "meanwhile")
    assert [m.results[0].call for m in results] == [c.id for c in calls]
    assert [m.results[0].text == "real" for m in results] == answered
