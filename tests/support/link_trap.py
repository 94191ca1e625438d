"""Stands between ssh and a box's `clai host bridge`, and breaks the link at the request that `trap` names.

The file holds a route, and "before" or "after" the box carries it out. The box is `down` from then on.
"""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path


def frames(stream):
    while line := stream.readline():
        head = json.loads(line)
        yield head, line + stream.read(head.get("size", 0))


def main(folder, *command):
    trap, doomed = Path(folder, "trap"), []
    bridge = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def spring():
        trap.rename(Path(folder, "down"))
        bridge.kill()
        os._exit(255)

    def answers():
        greeting = bridge.stdout.readline() + bridge.stdout.readline()
        os.write(1, greeting)
        for head, frame in frames(bridge.stdout):
            if head["id"] in doomed:
                spring()
            sys.stdout.buffer.write(frame)
            sys.stdout.buffer.flush()
        os._exit(bridge.wait())

    threading.Thread(target=answers).start()
    for head, frame in frames(open(0, "rb")):  # noqa: SIM115
        route, when = trap.read_text().split() if trap.exists() else ("no route", "")
        if head.get("route") == f"/v1/{route}":
            doomed.append(head["id"]) if when == "after" else spring()
        bridge.stdin.write(frame)
        bridge.stdin.flush()
    bridge.stdin.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
