PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: up test lint bench soak messages lock

# Options go in ARGS: make up ARGS="--demo --port 8080"
up: $(INSTALLED)
	@$(BIN)/tickwork up $(ARGS)

test: $(INSTALLED)-dev
	$(BIN)/pytest --numprocesses 4 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: $(INSTALLED)-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	SECRET_KEY=unused $(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED)-dev
	@$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock --editable '.[bench]'
	$(BIN)/python -m tests.benchmarks $(ARGS)

soak: $(INSTALLED)-dev
	$(BIN)/python -m tests.chaos $(ARGS)

# Brings the Chinese catalog up to date with the source, compiles it, and lists what is still untranslated.
messages: $(INSTALLED)-dev
	$(BIN)/python -m tests.frontend.catalog $(ARGS)

# Keeps the pins that still fit; ARGS=--upgrade moves them all.
lock: $(BIN)/pip
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make lock" --quiet --output-file requirements.lock $(ARGS)

# Debian's Python comes without ensurepip, so the last resort is the machine's own pip.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Tickwork needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv --without-pip .venv
	@$(BIN)/python -m ensurepip --default-pip >/dev/null 2>&1 || $(PYTHON) -m pip --python $(BIN)/python install --quiet pip \
		|| { echo "This Python has no pip. On Debian or Ubuntu: apt install python3-venv" >&2; exit 1; }

$(INSTALLED): pyproject.toml requirements.lock | $(BIN)/pip
	@echo "Installing Tickwork into .venv"
	@$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock --editable .
	@touch $@

$(INSTALLED)-dev: pyproject.toml requirements.lock | $(BIN)/pip
	@echo "Installing Tickwork and its development tools into .venv"
	@$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock --editable '.[dev]'
	@touch $@ $(INSTALLED)
