"""An unreliable model that plays every agent. Each call that it makes carries a token of its own."""

import itertools
import json
import random
import re
import time
from collections import Counter

from clai_tui.demo.scripted_model import Raw, ScriptedModel
from tests.soak import wire
from tests.support.model import http_error
from tests.support.streams import event

STALL_SECONDS = 2
PLAYS = {
    "shell": ["shell", "shell+shell", "write"],
    "approval": ["asked", "shell"],
    "mcp": ["mcp", "mcp+shell"],
    "crash": ["crash", "mcp"],
    "team": ["delegate+delegate", "shell"],
    "background": ["background+background", "write"],
    "memory": ["remember", "recall"],
    "long": ["flood", "flood", "shell"],
    "helper": ["shell", "mcp"],
}
_MOST_REPLIES = 12
"""A summary hides how far a play has come, which could make it go on for ever."""


class Cast(ScriptedModel):
    def __init__(self, seed, effects):
        super().__init__(self._answer)
        self.failing = 0.06
        self.requests = 0
        self.invalid = []
        self.counts = Counter()
        self._effects = effects
        self._random = random.Random(seed)
        self._next_token = map("fx{}x".format, itertools.count()).__next__
        self._replies = Counter()

    def _answer(self, prompt):
        self.requests += 1
        self.counts[kind := wire.kind_of(prompt)] += 1
        try:
            entries = wire.history(prompt)
        except wire.Invalid as complaint:
            self.invalid.append(f"{kind}: {complaint}: {json.dumps(prompt.body)[-1500:]}")
            return http_error(400, str(complaint))
        calls = self._calls(entries) if prompt.body.get("tools") else []
        tokens = int(prompt.headers["content-length"]) // 4
        events = [event(data) for data in wire.reply_events(kind, "On it.", calls, tokens)]
        return self._fail(events) if self._random.random() < self.failing else Raw(events)

    def _calls(self, entries):
        last = max(n for n, entry in enumerate(entries) if entry.kind == "user")
        asked = entries[last].text.rpartition("</memory>")[2]
        if not (cues := re.findall(r"play (\w+) (\w+)\.", asked)):
            return []
        play, job = cues[-1]
        step = sum(entry.kind == "assistant" for entry in entries[last:])
        self._replies[job] += job != "again"
        if step >= len(PLAYS[play]) or self._replies[job] > _MOST_REPLIES:
            return []
        return [self._call(action) for action in PLAYS[play][step].split("+")]

    def _call(self, action):
        token = self._next_token()
        effect = f"echo {token} >> {self._effects}; sleep 0.0{self._random.randrange(10)}"
        task = {"agent": "worker", "task": f"play helper {token}."}
        return {
            "shell": ("bash", {"command": effect}),
            "asked": ("bash", {"command": f"uname; {effect}"}),
            "flood": ("bash", {"command": f"{effect}; seq 100000 102000"}),
            "write": ("write_file", {"path": f"out/{token}.txt", "content": token}),
            "mcp": ("mock__sh", {"command": effect}),
            "crash": ("mock__crash", {}),
            "delegate": ("delegate", task),
            "background": ("delegate", {**task, "background": True}),
            "remember": ("remember", {"text": f"The fact {token} holds."}),
            "recall": ("recall", {"query": "fact"}),
        }[action]

    def _fail(self, events):
        fault = self._random.choice(["429", "500", "cut", "stall", "garbage", "hang-up", "overflow"])
        self.counts[f"model {fault}"] += 1
        if fault.isdigit():
            return http_error(int(fault), headers={"Retry-After": "0"})
        if fault == "overflow":
            return http_error(400, "This model's maximum context length was exceeded.")
        return Raw(_broken(events[: self._random.randrange(1, len(events) - 2)], fault))


def _broken(events, fault):
    yield from events
    if fault == "stall":
        time.sleep(STALL_SECONDS + 1)
    elif fault == "garbage":
        yield b"data: {]\n\n"
    elif fault == "hang-up":
        raise ConnectionResetError
