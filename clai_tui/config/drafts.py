"""The name that a file has while clai writes it, before it takes its real one."""

import os
import re


def draft_name() -> str:
    return f".{os.urandom(6).hex()}.tmp"


def is_draft(name: str) -> bool:
    return name.endswith(".tmp") and bool(re.fullmatch(r"\.[0-9a-f]{12}\.tmp", name))
