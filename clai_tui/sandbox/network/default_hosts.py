"""Hosts that every agent may reach on ports 80 and 443.

Those of pip, npm, apt and conda are not here: `registries.py` learns them from the machine.
Hosts where anyone can run a server or read the access log (object stores, tunnels, paste sites) stay out.
"""

from functools import cache

from clai_tui.config.hosts import WEB_PORTS, Endpoint, HostPattern

CODE_HOSTS = """
    github.com api.github.com codeload.github.com raw.githubusercontent.com objects.githubusercontent.com
    release-assets.githubusercontent.com github-releases.githubusercontent.com media.githubusercontent.com
    gitlab.com bitbucket.org api.bitbucket.org codeberg.org git.sr.ht git.kernel.org go.googlesource.com
    git.savannah.gnu.org ftp.gnu.org cdn.kernel.org
"""
PACKAGE_HOSTS = """
    crates.io index.crates.io static.crates.io static.rust-lang.org sh.rustup.rs
    proxy.golang.org sum.golang.org go.dev golang.org gopkg.in
    rubygems.org index.rubygems.org cache.ruby-lang.org
    repo.maven.apache.org repo1.maven.org plugins.gradle.org plugins-artifacts.gradle.org services.gradle.org
    repo.clojars.org downloads.apache.org archive.apache.org
    api.nuget.org www.nuget.org packagist.org repo.packagist.org getcomposer.org
    hex.pm repo.hex.pm builds.hex.pm hackage.haskell.org pub.dev cdn.cocoapods.org opam.ocaml.org
    cran.r-project.org cloud.r-project.org www.cpan.org cpan.metacpan.org pkg.julialang.org luarocks.org
    jsr.io deno.land nodejs.org www.python.org ziglang.org
    registry-1.docker.io auth.docker.io production.cloudflare.docker.com ghcr.io
    pkg-containers.githubusercontent.com quay.io registry.k8s.io dl.k8s.io get.helm.sh
    registry.terraform.io releases.hashicorp.com formulae.brew.sh cache.nixos.org dl-cdn.alpinelinux.org
    huggingface.co *.hf.co
"""
DOCUMENTATION_HOSTS = """
    docs.python.org peps.python.org *.readthedocs.io developer.mozilla.org www.typescriptlang.org react.dev
    doc.rust-lang.org docs.rs pkg.go.dev docs.ruby-lang.org www.php.net hexdocs.pm en.cppreference.com
    docs.oracle.com learn.microsoft.com docs.github.com docs.gitlab.com git-scm.com docs.docker.com
    kubernetes.io developer.hashicorp.com docs.aws.amazon.com nginx.org www.postgresql.org sqlite.org
    www.sqlite.org man7.org www.gnu.org docs.kernel.org wiki.archlinux.org www.rfc-editor.org
    datatracker.ietf.org www.w3.org stackoverflow.com *.stackexchange.com serverfault.com *.wikipedia.org
    arxiv.org
"""
SEARCH_HOSTS = "html.duckduckgo.com api.search.brave.com"


@cache
def default_hosts() -> tuple[HostPattern, ...]:
    groups = (CODE_HOSTS, PACKAGE_HOSTS, DOCUMENTATION_HOSTS, SEARCH_HOSTS)
    return tuple(HostPattern(host) for group in groups for host in group.split())


def is_default(endpoint: Endpoint) -> bool:
    return endpoint.port in WEB_PORTS and any(pattern.matches(endpoint) for pattern in default_hosts())
