"""The string under a struct's field, which Python keeps in the source only."""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise


def field_docs(struct: type) -> dict[str, str]:
    """By field name, inherited fields included."""
    ours = [each for each in reversed(struct.__mro__) if each.__module__.startswith("clai_tui.")]
    return {
        name: words
        for each in ours
        for name, words in _in_module(each.__module__).get(each.__name__, {}).items()
    }


@cache
def _in_module(module: str) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for struct in ast.parse(inspect.getsource(sys.modules[module])).body:
        if isinstance(struct, ast.ClassDef):
            for pair in pairwise(struct.body):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(words))):
                        found.setdefault(struct.name, {})[name] = inspect.cleandoc(words)
    return found
