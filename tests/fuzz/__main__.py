"""Fuzzes one parser, or each in turn, with atheris. An input that fails is saved under `--findings`."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import atheris

_WORDS = [
    *(r"\ud800", r"\udc00", r"\u0000", r"\U00110000", "null", "true", "[]", "{}", '""', "-1", "1e999", "NaN"),
    *("inf", "9" * 30, "../", "<think>", "```", "$(", "${", "\\\\"),
]


def main():
    parser = argparse.ArgumentParser("python -m tests.fuzz", description=__doc__)
    parser.add_argument("target", nargs="?")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=30, help="for each target")
    parser.add_argument("--findings", default=tempfile.gettempdir())
    options = parser.parse_args()
    with atheris.instrument_imports(include=["clai_tui"] if options.target else ["none"]):
        from tests.fuzz.targets import TARGETS
    if not options.target:
        again = [sys.executable, "-m", "tests.fuzz", *sys.argv[1:]]
        failed = [name for name in TARGETS if subprocess.call([*again, name])]
        return f"Failed: {', '.join(failed)}" if failed else 0
    function, samples = TARGETS[options.target]
    work = Path(options.findings, f"fuzz-{options.target}")
    (corpus := work / "corpus").mkdir(parents=True, exist_ok=True)
    for number, sample in enumerate(samples):
        (corpus / str(number)).write_bytes(sample)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in _WORDS)
    (work / "words").write_text("".join(f'"{word}"\n' for word in escaped))
    limits = [f"-max_total_time={options.seconds}", "-timeout=10", "-rss_limit_mb=1024"]
    output = [f"-artifact_prefix={work}/", "-verbosity=0", "-print_final_stats=1"]
    atheris.Setup(
        ["fuzz", str(corpus), f"-seed={options.seed}", f"-dict={work}/words", *limits, *output], function
    )
    return atheris.Fuzz()


if __name__ == "__main__":
    sys.exit(main())
