import zipfile

import pytest

from clai_tui.config.hosts import Endpoint
from clai_tui.sandbox.network.registries import Registries, Registry

pytestmark = pytest.mark.anyio

PIP_MODULE = """
PyPI = PackageIndex("https://yes.test/", file_storage_domain="also.test")
TestPyPI = PackageIndex("https://no.test/", file_storage_domain="no.test")
"""
CONDA_MODULE = """
HOMEPAGE = "https://no.test"
DEFAULT_CHANNEL_ALIAS: Final = "https://yes.test"
DEFAULT_CHANNELS_UNIX = ("https://also.test/pkgs/main",)
"""
NPM_MODULE = """
  other: new Definition('other', { default: 'https://no.test/' }),
  registry: new Definition('registry', {
    default: 'https://yes.test/',
"""
MAMBA = """#!/bin/sh
echo '{"channel_alias": "https://yes.test", "default_channels": ["https://also.test/r"]}'
"""
APT_STANZAS = """Types: deb
# URIs: http://no.test
URIs: http://yes.test/a
 http://also.test/b

URIs: http://no.test
Enabled: no
"""


def write(root, name, text):
    (file := root / name).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(0o755)
    return file


async def learned(root, writable=(), **variables):
    environment = {"HOME": f"{root}/home", "PATH": f"{root}/usr/bin:bin", **variables}
    registries = Registries(lambda: writable, environment, root)
    found = {
        host: await registries.find(Endpoint(host, 443)) for host in ("yes.test", "also.test", "no.test")
    }
    return {host: registry for host, registry in found.items() if registry}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("usr/lib/python3/dist-packages/pip/_internal/models/index.py", PIP_MODULE),
        ("usr/lib/python3.12/site-packages/conda/base/constants.py", CONDA_MODULE),
        ("usr/bin/micromamba", MAMBA),
    ],
    ids=["pip", "conda", "micromamba"],
)
async def test_installed_defaults_give_the_index_and_its_download_host(tmp_path, name, text):
    write(tmp_path, name, text)
    assert await learned(tmp_path) == dict.fromkeys(("yes.test", "also.test"), Registry(configured=False))


async def test_the_pip_that_comes_with_python_counts(tmp_path):
    with zipfile.ZipFile(
        write(tmp_path, "usr/lib/python3.12/ensurepip/_bundled/pip-1.whl", ""), "w"
    ) as wheel:
        wheel.writestr("pip/_internal/models/index.py", PIP_MODULE)
    assert set(await learned(tmp_path)) == {"yes.test", "also.test"}


async def test_npm_is_found_through_its_link(tmp_path):
    write(tmp_path, "npm/node_modules/@npmcli/config/lib/definitions/definitions.js", NPM_MODULE)
    (tmp_path / "usr/bin").mkdir(parents=True)
    (tmp_path / "usr/bin/npm").symlink_to(write(tmp_path, "npm/bin/npm-cli.js", ""))
    assert set(await learned(tmp_path)) == {"yes.test"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "home/.config/pip/pip.conf",
            "[global]\nindex_url = https://me:p%40ss@yes.test/simple\nproxy = http://no.test\n"
            "[install]\nextra-index-url =\n  https://also.test",
        ),
        (
            "home/.npmrc",
            'registry="https://yes.test"\n@co:registry = https://also.test/\n;registry=http://no.test',
        ),
        (
            "etc/apt/sources.list",
            "deb [arch=all] http://yes.test a\n#deb http://no.test\ndeb http://also.test b",
        ),
        ("etc/apt/sources.list.d/a.sources", APT_STANZAS),
        (
            "home/.condarc",
            "channels: [named, https://yes.test/c]\ncustom_channels: {a: 'https://also.test'}\n"
            "proxy_servers: {https: 'http://no.test'}",
        ),
    ],
    ids=["pip", "npm", "apt", "deb822", "conda"],
)
async def test_configuration_gives_mirrors(tmp_path, name, text):
    write(tmp_path, name, text)
    assert await learned(tmp_path) == dict.fromkeys(("yes.test", "also.test"), Registry(configured=True))


async def test_a_broken_file_costs_only_its_own_hosts(tmp_path, caplog):
    write(tmp_path, "etc/pip.conf", "index-url = https://me:hunter2@no.test")
    write(tmp_path, "etc/npmrc", "registry=https://yes.test")
    assert set(await learned(tmp_path)) == {"yes.test"}
    assert "pip.conf" in caplog.text and "hunter2" not in caplog.text


async def test_nothing_an_agent_can_write_is_read_or_run(tmp_path, monkeypatch):
    workspace = tmp_path / "work"
    write(tmp_path, "etc/npmrc", "registry=https://yes.test")
    write(workspace, ".npmrc", "registry=https://no.test")
    write(tmp_path, "home/.npmrc", "registry=https://no.test")
    write(tmp_path, "usr/bin/micromamba", f"#!/bin/sh\n: > {tmp_path}/ran")
    write(workspace, "bin/micromamba", f"#!/bin/sh\n: > {tmp_path}/ran")
    (workspace / "hop").symlink_to(write(tmp_path, "elsewhere", "[global]\nindex-url = https://no.test"))
    (tmp_path / "etc/pip.conf").symlink_to(workspace / "hop")
    monkeypatch.chdir(workspace)
    writable = [workspace, tmp_path / "home", tmp_path / "usr"]
    assert set(await learned(tmp_path, writable, NPM_CONFIG_USERCONFIG=".npmrc")) == {"yes.test"}
    assert not (tmp_path / "ran").exists()
