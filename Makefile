PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: install repro lint test lock bench scale gpu-check cluster-check

install: .venv/installed

.venv/installed: requirements.lock pyproject.toml
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet uv==0.14.0
	.venv/bin/uv pip install --quiet --python .venv/bin/python --compile-bytecode -r requirements.lock -e .
	touch $@

repro: install
	.venv/bin/dvc repro

lint: install
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

test: lint
	.venv/bin/pytest

# Both take their options in WITH: see docs/speed.md.
bench: install
	.venv/bin/python -m benchmarks.speed $(WITH)

scale: install
	.venv/bin/python -m benchmarks.scale $(WITH)

gpu-check: install
	.venv/bin/pytest -m gpu --capture=no

# As root, with PostgreSQL, SeaweedFS's `weed`, `ip`, `unshare` and Docker Compose installed.
cluster-check: install
	.venv/bin/pytest -m cluster

# Keeps the versions that are pinned already. Add UPGRADE=--upgrade to move them.
lock: install
	.venv/bin/uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate $(UPGRADE) -o requirements.lock
