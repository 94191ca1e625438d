"""Every mistake in every settings file. Needs no runtime and writes nothing."""

import os
from collections.abc import Iterator
from pathlib import Path

from clai_tui.config.errors import ConfigError as ConfigError
from clai_tui.config.live import LiveConfig
from clai_tui.config.names import NAME_RULE, is_name
from clai_tui.config.paths import SETTINGS_FOLDER, Paths
from clai_tui.protocol.runs import MAIN_AGENT


def check_all(paths: Paths) -> list[ConfigError]:
    config = LiveConfig(paths, read_only=True)
    errors = list(config.home_errors)
    for file in sorted(paths.agents.glob("[!.]*.toml")):
        if file.stem == MAIN_AGENT:
            errors.append(ConfigError(file, None, f'a library agent cannot be called "{MAIN_AGENT}"'))
        elif not is_name(file.stem):
            errors.append(ConfigError(file, None, f"this file's name cannot name an agent; {NAME_RULE}"))
        else:
            errors += config.agents.errors(file.stem, config.last_good_home)
    for state in config.states.values():
        errors += state.errors
    errors += _misplaced_files(config)
    return list({str(error): error for error in errors}.values())


def _misplaced_files(config: LiveConfig) -> Iterator[ConfigError]:
    for workspace in config.known.values():
        stray = f"{workspace.folder}/workspace.toml"
        proper = f"{workspace.folder}/{SETTINGS_FOLDER}/workspace.toml"
        if os.path.exists(stray) and not os.path.exists(proper):
            yield ConfigError(Path(stray), None, f"clai does not read this file; move it to {proper}")
