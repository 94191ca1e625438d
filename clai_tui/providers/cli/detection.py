"""Finds installed coding CLIs, without running them."""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

from clai_tui.config.coding_clis import CODING_CLIS, DEFAULT_MODEL
from clai_tui.protocol.fleet import ProviderOffer
from clai_tui.sandbox.pathwalk import is_within
from clai_tui.sandbox.toolchains import search_path


def installed_clis(workspaces: Collection[Path]) -> list[ProviderOffer]:
    """A program in a workspace is an agent's, whatever its name."""
    folders = [
        folder
        for folder in search_path()
        if not any(is_within(os.path.realpath(folder), str(workspace)) for workspace in workspaces)
    ]
    return [
        ProviderOffer(preset=cli.preset, reason=f"installed at {found}", models=[DEFAULT_MODEL])
        for cli in CODING_CLIS.values()
        if (found := shutil.which(cli.command, path=os.pathsep.join(folders)))
    ]
