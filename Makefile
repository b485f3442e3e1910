PYTHON ?= python3
BIN := .venv/bin
SKETCHSHAPE := $(BIN)/sketchshape

# docs/results.md says what goes in this folder, and where to get it.
DATA ?= $(HOME)/.cache/sketchshape-data
DEMO := build/demo

.PHONY: install demo serve protos browser firefox setup test test-with-servers test-the-rest test-slow setup-cluster test-cluster test-installs lint bench bench-adding bench-index bench-collection bench-page bench-service bench-load bench-stores bench-gpu bench-limits models paper

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[serve,train,dev]'
	touch $@

demo: install
	$(SKETCHSHAPE) add examples/models --library $(DEMO)/library
	$(SKETCHSHAPE) search examples/sketches/chair.png --library $(DEMO)/library --top-k 5 --sheet $(DEMO)/sheet.png
	@echo "To draw your own, run $(SKETCHSHAPE) ui --library $(DEMO)/library and open http://127.0.0.1:8080"

serve: install
	$(SKETCHSHAPE) serve --data build/service --add examples/models

# It adds the passwords that the file lacks.
deploy/.env: Makefile
	umask 077 && touch $@ && for name in MINIO VALKEY GRAFANA METRICS; do \
		grep -q "^$${name}_" $@ || echo "$${name}_PASSWORD=$$($(PYTHON) -c 'import secrets; print(secrets.token_hex(24))')" >> $@; \
	done

protos: install
	$(BIN)/python protos/generate.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The page's tests use a Chromium on PATH, or else Debian's, or else Playwright's own.
browser: install
	@command -v chromium > /dev/null || if [ "$$(id -u)" = 0 ] && [ -f /etc/debian_version ]; \
		then apt-get update -qq && apt-get install -y -qq chromium > /dev/null; \
		else $(BIN)/playwright install chromium; fi

firefox:
	@command -v firefox-esr > /dev/null || command -v firefox > /dev/null \
		|| { apt-get update -qq && apt-get install -y -qq firefox-esr > /dev/null; }

setup: browser
	$(BIN)/python -m tests.prepare

test: lint setup
	$(MAKE) --jobs=2 test-with-servers test-the-rest

test-slow: setup firefox
	$(MAKE) --jobs=2 test-with-servers test-the-rest CASES=slow

# Two halves run side by side, as the first mostly waits. No thread may spin, and the second is as nice as the stack.
CASES := not slow
WITH_SERVERS := $(addprefix tests/,cli faults library service web)
PYTEST = MAKEFLAGS= OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --quiet -m "$(CASES)"
test-with-servers:
	env $(PYTEST) $(WITH_SERVERS)
test-the-rest:
	nice env $(PYTEST) $(addprefix --ignore=,$(WITH_SERVERS) tests/cluster)

# These servers listen on every interface, so they get a network with nothing else in it. That needs Linux and iproute2.
PRIVATE := $(BIN)/python -m tests.private_network $(BIN)
setup-cluster: setup
	$(BIN)/python -m tests.prepare cluster

test-cluster: setup-cluster
	$(PRIVATE)/pytest --milvus-server tests/cluster
	$(PRIVATE)/pytest --milvus-server -m "not slow" $(addprefix tests/,faults library service vectors)

test-installs:
	$(PYTHON) -m tests.installs newest
	$(PYTHON) -m tests.installs lowest

# On SHREC'13 if it is there, and otherwise on the examples.
HAS_SHREC := $(wildcard $(DATA)/shrec13)
BENCH_DATA := $(if $(HAS_SHREC),$(DATA)/shrec13,examples)
DOODLES := $(or $(wildcard $(DATA)/quickdraw),examples/sketches)
BENCH_LIBRARY := build/bench-$(notdir $(BENCH_DATA))

bench: install
	rm -rf $(BENCH_LIBRARY) $(BENCH_LIBRARY)-*
	$(BIN)/python -m tests.benchmarks.speed $(BENCH_DATA)/models $(BENCH_DATA)/sketches $(BENCH_LIBRARY) \
		--every $(if $(HAS_SHREC),50,10)

bench-adding: install
	$(BIN)/python -m tests.benchmarks.adding $(wildcard $(DATA)/parts/stl) $(if $(BESIDE),--beside $(BESIDE))

bench-index: install
	$(BIN)/python -m tests.benchmarks.index $(BENCH_DATA)/models $(DOODLES) $(BENCH_LIBRARY)

bench-collection bench-page: bench-%: install
	$(BIN)/python -m tests.benchmarks.$* $(or $(wildcard $(DATA)/parts/stl),examples/models)

bench-service: install
	$(BIN)/python -m tests.benchmarks.service $(BENCH_DATA)/models $(BENCH_DATA)/sketches $(BENCH_LIBRARY)

bench-load: install
	$(if $(findstring --milvus-server,$(LOAD)),$(PRIVATE),$(BIN))/python -m tests.benchmarks.load $(BENCH_DATA)/models $(DOODLES) $(BENCH_LIBRARY) $(LOAD)

bench-stores: setup-cluster
	$(PRIVATE)/python -m tests.benchmarks.stores $(or $(wildcard $(DATA)/parts/stl),examples/models) build/bench-stores $(if $(BESIDE),--beside $(BESIDE))

DEVICE ?= cuda
bench-gpu: install
	$(BIN)/python -m tests.benchmarks.gpu --device $(DEVICE)

bench-limits: install
	$(BIN)/python -m tests.benchmarks.limits

include training/models.mk training/results.mk training/thesis.mk
