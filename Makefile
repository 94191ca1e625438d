# Each target sets up what it needs. PYTHON=python3.15 chooses the interpreter for a new .venv.
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test lint format interop bench bench-peers soak fuzz man dist constraints

run: .venv/installed
	@scripts/install-system-packages bubblewrap || echo "Going on without a sandbox: agents get no shell." >&2
	@$(BIN)/clai $(ARGS)

test: .venv/installed-dev
	@scripts/install-system-packages bubblewrap tmux git curl openssl systemd
	$(BIN)/pytest --numprocesses auto --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed-dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

interop: .venv/installed-dev
	@scripts/install-system-packages bubblewrap tmux git
	PATH="$(CURDIR)/$(BIN):$$PATH" scripts/install-interop
	$(BIN)/pytest tests/interop $(ARGS)

bench: .venv/installed-dev
	@scripts/install-system-packages bubblewrap tmux
	@$(BIN)/python -m benchmarks $(ARGS)

bench-peers: .venv/installed-dev
	@scripts/install-system-packages bubblewrap tmux git
	@scripts/install-peers
	@.peers/harness/bin/python -m benchmarks.peers $(ARGS)

soak: .venv/installed-dev
	@scripts/install-system-packages bubblewrap
	nice $(BIN)/python -m tests.soak $(ARGS)
	nice $(BIN)/pytest tests/soak/limits*.py

fuzz: .venv/installed-dev
	@$(INSTALL) atheris==3.1.0
	nice $(BIN)/python -m tests.fuzz $(ARGS)

man: .venv/installed
	$(BIN)/clai man clai --roff >man/clai.1
	$(BIN)/clai man clai.toml --roff >man/clai.toml.5

dist: .venv/installed-dev
	$(BIN)/uv build

# Keeps the pins that still fit; ARGS=--upgrade moves them all.
constraints:
	@scripts/create-venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version $$(cat .python-version) \
		--quiet --no-header --no-annotate --output-file constraints.txt $(ARGS)

.venv/installed: pyproject.toml constraints.txt
	@scripts/create-venv
	@echo "Installing clai into .venv" >&2
	@$(INSTALL) --editable . >&2
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt
	@scripts/create-venv
	@echo "Installing clai and its development tools into .venv" >&2
	@$(INSTALL) --editable '.[dev]' >&2
	@touch $@ .venv/installed
