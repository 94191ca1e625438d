"""Named chains of steps."""

from clai_tui.runtime.feature import Feature
from clai_tui.runtime.services import Services
from clai_tui.runtime.supervisor import Supervisor


class Pipelines(Feature):
    def __init__(self, services: Services, supervisor: Supervisor) -> None:
        self._services = services
        self._supervisor = supervisor
