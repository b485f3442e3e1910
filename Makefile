PYTHON ?= python3
BIN := .venv/bin
SKETCHSHAPE := $(BIN)/sketchshape

# docs/results.md says what goes in this folder, and where to get it.
DATA ?= $(HOME)/.cache/sketchshape-data
DEMO := build/demo

.PHONY: install demo serve protos test lint bench bench-service models

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[serve,train,dev]'
	touch $@

demo: install
	$(SKETCHSHAPE) add examples/models --library $(DEMO)/library
	$(SKETCHSHAPE) search examples/sketches/chair.png --library $(DEMO)/library --top-k 5 --sheet $(DEMO)/sheet.png

serve: install
	$(SKETCHSHAPE) serve --data build/service --add examples/models

deploy/.env:
	umask 077 && for name in MINIO VALKEY GRAFANA; do \
		echo "$${name}_PASSWORD=$$($(PYTHON) -c 'import secrets; print(secrets.token_hex(24))')"; \
	done > $@

protos: install
	$(BIN)/python protos/generate.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: lint
	$(BIN)/pytest

# On SHREC'13 if it is there, and otherwise on the examples.
bench: install
	$(BIN)/python -m tests.benchmarks.speed \
		$(if $(wildcard $(DATA)/shrec13),$(DATA)/shrec13/models $(DATA)/shrec13/sketches,examples/models examples/sketches --every 10)

bench-service: install
	$(BIN)/python -m tests.benchmarks.service \
		$(if $(wildcard $(DATA)/shrec13),$(DATA)/shrec13/models $(DATA)/shrec13/sketches,examples/models examples/sketches)

include training/models.mk training/results.mk
