import json

from clai_tui.demo.scripted_model import Raw

PAGES = {
    "/v1/models": {"data": [{"id": "scripted:latest", "object": "model", "owned_by": "library"}]},
    "/api/ps": {"models": [{"name": "scripted:latest", "model": "scripted:latest", "context_length": 8192}]},
}


def test_a_chat_is_summarised_within_the_window_that_ollama_loaded_its_model_with(home, model):
    class Ollama(model.RequestHandlerClass):
        def do_GET(self):
            self._reply(Raw([json.dumps(PAGES[self.path]).encode()]))

    model.RequestHandlerClass = Ollama
    home.workspace()
    home.start()
    runs = [home.run("word " * 1000) for _ in range(6)]
    assert any(message.summary for run in runs for message in run.messages)
    assert max(len(json.dumps(prompt.body)) for prompt in model.prompts) // 4 < 8192
