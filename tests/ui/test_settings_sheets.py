from pathlib import Path
from typing import get_args, get_origin

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from clai_tui.config.mistakes import bare
from clai_tui.config.models.agent import AgentSettings
from clai_tui.config.models.home import HomeSettings
from clai_tui.config.models.schedule import TIMING_KEYS, ScheduleSettings
from clai_tui.config.models.values import Settings
from clai_tui.config.models.workspace import WorkspaceSettings
from clai_tui.ui.settings import SECTIONS, WORKSPACE_SECTIONS
from clai_tui.ui.settings.editor import changed
from clai_tui.ui.settings.sections import BY_NAME
from clai_tui.ui.settings.sheet import Shape


def is_table(kind):
    return get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, Settings)


def keys_of(model, table=None, prefix=""):
    """Each as the model of its form, and its dotted name. Named or listed tables have forms of their own."""
    for field in structs.fields(table or model):
        kind = bare(field.type)
        if is_table(kind):
            yield from keys_of(model, kind, f"{prefix}{field.name}.")
            continue
        while get_origin(kind) in (dict, tuple):
            kind = bare(get_args(kind)[get_origin(kind) is dict])
        yield from keys_of(kind) if is_table(kind) else [(model, prefix + field.name)]


def test_every_key_of_the_settings_is_in_some_form():
    sheets = [sheet for section in BY_NAME.values() for sheet in section.sheets]
    in_forms = {(sheet.model, key.name) for sheet in sheets for key in sheet.keys}
    in_forms |= {(ScheduleSettings, key) for key in TIMING_KEYS}  # the field When
    assert in_forms == {key for m in (HomeSettings, WorkspaceSettings, AgentSettings) for key in keys_of(m)}


def test_every_section_is_listed_and_documented():
    assert list(BY_NAME) == [*SECTIONS, *WORKSPACE_SECTIONS]
    page = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    assert [title for title in (SECTIONS | WORKSPACE_SECTIONS).values() if title not in page] == []


@pytest.mark.parametrize(
    ("kind", "typed", "number"),
    [(int, "500,000", 500_000), (int, "5_000", 5000), (float, "$2.50", 2.5), (float, "inf", float("inf"))],
)
def test_numbers_are_read_as_people_type_them(kind, typed, number):
    assert Shape(kind, None).value(typed) == number


@pytest.mark.parametrize("typed", ["1,5", "0,500", "nan", "-inf", "1e99", "ten"])
def test_a_doubtful_number_is_refused(typed):
    with pytest.raises(ValueError, match="write a number"):
        Shape(float, None).value(typed)


LISTS = st.none() | st.lists(st.sampled_from("abcd"), max_size=5)


@settings(derandomize=True, deadline=None)
@given(LISTS, LISTS, st.sampled_from([(), None]))
def test_the_changes_to_a_list_give_what_was_typed(old, new, default):
    table = {} if old is None else {"key": old}
    result = changed(table, Shape(tuple[str, ...], default).changes(("key",), old, new)).get("key")
    assert result == new or (default == () and not result and not new)
