import pytest

from clai_tui.demo.scripted_model import Raw, chunk
from tests.support.streams import block, chat, claude, delta, item, ok, response_events, sse

ARGUMENTS = '{"pattern": "*"}'
THINKING_THEN_A_CALL = {
    "openai": chat(
        delta(reasoning_content="sealed"),
        delta(tool_calls=[{"id": "a", "function": {"name": "glob", "arguments": ARGUMENTS}}]),
    ),
    "openai-responses": sse(
        *response_events(
            item(0, {"type": "reasoning", "summary": [], "encrypted_content": "sealed"}),
            item(1, {"type": "function_call", "call_id": "a", "name": "glob", "arguments": ARGUMENTS}),
        )
    ),
    "anthropic": claude(
        block(0, {"type": "thinking", "thinking": "hm", "signature": "sealed"}),
        block(1, {"type": "tool_use", "id": "a", "name": "glob", "input": {"pattern": "*"}}),
    ),
}


@pytest.mark.parametrize("kind", THINKING_THEN_A_CALL)
def test_reasoning_is_returned_after_a_restart(home, model, kind):
    home.configure(tables=f'[providers.p]\nkind = "{kind}"\nbase_url = "{model.url}"')
    home.workspace(toml='[agent]\nmodel = "p:m"')
    model.reply(THINKING_THEN_A_CALL[kind], ok(kind), ok(kind))
    assert home.start().run().output == "ok"
    home.kill()
    assert home.start().run("more").output == "ok"
    assert ["sealed" in str(prompt.body) for prompt in model.prompts] == [False, True, True]


def test_a_flood_that_ends_with_a_rough_goodbye_is_kept_whole(home, model):
    words = [f"{number} " for number in range(5000)]

    def flood():
        yield from (chunk({"content": word}) for word in words)
        yield chunk({}, "stop")
        raise ConnectionResetError

    home.configure(provider="retries = 0")
    home.workspace()
    model.reply(Raw(flood()))
    run = home.start().run()
    assert (run.status, run.output) == ("ok", "".join(words))
