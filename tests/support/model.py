"""The only scripted part of any test: the model, over HTTP."""

import json
import threading

from clai_tui.demo.scripted_model import Raw, Say, ScriptedModel, chunk


class Model(ScriptedModel):
    """Answers by `on` rules, then from the `reply` queue, then with "ok". Keeps each request in `prompts`."""

    def __init__(self):
        super().__init__(self._answer)
        self.prompts = []
        self._queue = []
        self._rules = []
        self._lock = threading.Lock()
        self.released = threading.Event()

    def reply(self, *replies):
        """Each is a str, a Say, a Raw, or a function from the Prompt to one of those."""
        self._queue += replies

    def on(self, text, *steps):
        """Answer any turn whose user message holds `text` with these steps; the last one repeats."""
        self._rules.insert(0, (text, steps))

    def hang(self, text=""):
        """A step that sends `text`, then nothing until `released` is set, and then ends."""

        def chunks():
            yield chunk({"content": text})
            self.released.wait(120)
            yield chunk({}, "stop") + b"data: [DONE]\n\n"

        return lambda prompt: Raw(chunks())

    def _answer(self, prompt):
        with self._lock:
            self.prompts.append(prompt)
            steps = next((steps for text, steps in self._rules if text in asked(prompt)), None)
            if steps:
                answer = steps[min(prompt.step, len(steps) - 1)]
            else:
                answer = self._queue.pop(0) if self._queue else "ok"
        answer = answer(prompt) if callable(answer) else answer
        return Say(answer) if isinstance(answer, str) else answer

    def __exit__(self, *exception):
        self.released.set()
        super().__exit__(*exception)


def asked(prompt):
    """The last user message, without the notes that were recalled for it."""
    return prompt.texts("user")[-1].rpartition("</memory>\n\n")[2]


def call(tool, /, **arguments):
    return Say(calls=[(tool, arguments)])


def bash(command):
    return call("bash", command=command)


def http_error(status, message="refused", headers=None):
    body = json.dumps({"error": {"message": message}}).encode()
    return Raw([body], status, {"Content-Type": "application/json", **(headers or {})})
