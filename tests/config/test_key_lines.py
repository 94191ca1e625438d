import json
import sys
import tomllib

from hypothesis import given, settings
from hypothesis import strategies as st

from clai_tui.config.key_lines import KeyLines

TOML_1_1 = sys.version_info >= (3, 15)
KEYS = st.text("ab-_ .=]#'\"\\é", max_size=3)
DECOYS = st.sampled_from(
    [
        *("1", "true", "1979-05-27 07:32:00Z", "-inf", '""', "''", r'"a\"] # = \\"', r"'\'"),
        *('"""\n[a]\na = 1\n"""', "'''\n[[b]]\n'''''", '"""\\\n  ""x\\"""""', '""""""', '"""a"""""'),
        *((r'"\e\x22"', "07:32", "1979-05-27 07:32Z") if TOML_1_1 else ()),
    ]
)
TREES = st.recursive(
    DECOYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=12,
)


class Writer:
    """Writes a tree in any of TOML's spellings, noting the line of each leaf."""

    def __init__(self, random):
        self.random = random
        self.text = ""
        self.lines = {}

    def key(self, keys):
        bare = [k if k and set(k) <= set("ab-_") else json.dumps(k) for k in keys if isinstance(k, str)]
        return self.random.choice([".", " . "]).join(bare)

    def end_line(self):
        self.text += self.random.choice(["\n", "\r\n", " # [a] = \"'\n", "\n\n  "])

    def table(self, table, path):
        later = {}
        for key, value in table.items():
            tables = value if isinstance(value, list) else [value]
            if tables and all(isinstance(t, dict) for t in tables) and self.random.random() < 0.6:
                later[key] = value
            else:
                self.pair((key,), value, path)
        for key, value in later.items():
            if isinstance(value, dict):
                self.section(f"[{self.key((*path, key))}]", value, (*path, key))
            else:
                for position, item in enumerate(value):
                    self.section(f"[[ {self.key((*path, key))} ]]", item, (*path, key, position))

    def section(self, heading, table, path):
        self.lines[path] = self.text.count("\n") + 1
        self.text += heading
        self.end_line()
        self.table(table, path)

    def pair(self, keys, value, path):
        if isinstance(value, dict) and value and self.random.random() < 0.5:
            for key, item in value.items():
                self.pair((*keys, key), item, path)
        else:
            self.text += f"{self.key(keys)} = "
            self.value(value, (*path, *keys))
            self.end_line()

    def value(self, value, path):
        self.lines[path] = self.text.count("\n") + 1
        if isinstance(value, str):
            self.text += value
        elif isinstance(value, list):
            self.text += "["
            for position, item in enumerate(value):
                self.value(item, (*path, position))
                self.text += ","
                self.end_line()
            self.text += "]"
        else:
            self.text += "{"
            for position, (key, item) in enumerate(value.items()):
                self.text += ", " if position else ""
                if TOML_1_1 and self.random.random() < 0.5:
                    self.end_line()
                self.text += f"{self.key([key])}="
                self.value(item, (*path, key))
            if TOML_1_1 and value and self.random.random() < 0.5:
                self.text += ","
                self.end_line()
            self.text += "}"


@settings(max_examples=200)
@given(st.dictionaries(KEYS, TREES, max_size=4), st.randoms())
def test_every_key_is_found_on_the_line_where_it_was_written(tree, random):
    writer = Writer(random)
    writer.table(tree, ())
    tomllib.loads(writer.text)
    lines = KeyLines(writer.text)
    assert {path: lines.line_of(path) for path in writer.lines} == writer.lines


def test_a_key_that_is_not_written_gets_the_line_of_its_table():
    lines = KeyLines("\n[a.b]\nx = 1\n[a]\n")
    assert lines.line_of(("a", "b", "missing")) == 2
    assert lines.line_of(("a", "missing")) == 4
    assert lines.line_of(("missing",)) is None
