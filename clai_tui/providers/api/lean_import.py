"""Imports only those parts of an SDK that are used.

An SDK's packages import thousands of generated types just to offer their names, which takes seconds and
tens of megabytes. We send and read raw JSON, and need none of them.
"""

import ast
import sys
from collections.abc import Sequence
from functools import cached_property
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

_SDKS = ("openai", "anthropic")


def import_sdks_leanly() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None, /
    ) -> ModuleSpec | None:
        """Takes an SDK's top package and its packages of types. They only pass on the names of others."""
        sdk, *inner = name.split(".")
        if sdk not in _SDKS or inner[:1] not in ([], ["types"]):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin and spec.origin.endswith("__init__.py"):
            spec.loader = _OnDemand(name, spec.origin)
        return spec


class _OnDemand(SourceFileLoader):
    """Instead of running a package's `__init__.py`, it does each import there when its name is asked for."""

    def exec_module(self, module: ModuleType) -> None:
        self._package = module
        vars(module)["__getattr__"] = self._fetch

    @cached_property
    def _origins(self) -> dict[str, tuple[str, str]]:
        return {
            alias.asname or alias.name: ("." * node.level + node.module, alias.name)
            for node in ast.parse(self.get_data(self.path)).body
            if isinstance(node, ast.ImportFrom) and node.module
            for alias in node.names
        }

    def _fetch(self, name: str) -> object:
        package = self._package
        if name.startswith("__") and name != "__all__":
            raise AttributeError(name)
        if name in self._origins:
            module, original = self._origins[name]
            setattr(package, name, getattr(import_module(module, self.name), original))
        elif PathFinder.find_spec(f"{self.name}.{name}", package.__path__):
            return import_module(f".{name}", self.name)
        else:  # the file defines this name itself, so it has to run after all
            del vars(package)["__getattr__"]
            super().exec_module(package)
        return getattr(package, name)
