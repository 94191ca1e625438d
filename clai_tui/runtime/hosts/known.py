"""What a host last said of its fleet. It is kept on disk, to be shown while the host is out of reach."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from clai_tui.config.disk import replace_file
from clai_tui.protocol.fleet_state import FleetState


class Known(FleetState):
    ssh: str
    at: datetime | None = None

    @classmethod
    def load(cls, file: Path, ssh: str) -> Known:
        with suppress(OSError, ValueError, msgspec.DecodeError):
            if (known := msgspec.json.decode(file.read_bytes(), type=cls)).ssh == ssh:
                return known
        return cls(ssh)

    def save(self, file: Path) -> None:
        with suppress(OSError):  # the host will say it all again
            file.parent.mkdir(exist_ok=True)
            replace_file(file, msgspec.json.encode(self), private=True, durable=False)
