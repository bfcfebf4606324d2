PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
ONE_THREAD := OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1
# glibc would return each large array's pages, and fault them in again for the next.
KEEP_MEMORY := MALLOC_TOP_PAD_=268435456 MALLOC_MMAP_THRESHOLD_=33554432
export PATH := $(CURDIR)/.tools/bin:$(PATH)
export PYTHON
# Without bytecode, every process that a test starts would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all tools tools-all tools-conda tools-debian image kernels bench weights
.PHONY: lint lint-python lint-proto format generate constraints

demo: .venv/.installed
	@$(BIN)/tutelage demo $(ARGS)

test: SELECT := -m 'not slow'
test test-all: tools kernels
	$(ONE_THREAD) $(KEEP_MEMORY) $(BIN)/pytest --numprocesses 2 --dist worksteal $(SELECT) $(ARGS)

# A test whose tool is missing is skipped, so only CI insists on getting them.
GET := $(if $(filter true,$(CI)),,-)@

tools:
	$(GET)scripts/get-tool redis-server redis-cli grpcurl

# Several hundred MB more, for the tests of the chart, the Node client, the alerts and the report.
tools-all: tools-conda tools-debian

tools-conda: tools
	$(GET)scripts/get-tool helm kube-apiserver etcd docker-compose node npm
	$(GET)npm install --prefix examples/node --silent --no-audit --no-fund

tools-debian: tools
	$(GET)scripts/get-tool promtool
	-@scripts/get-tool chromium

# Builds the image and runs the demo in it. ARGS goes to `buildah build`.
image:
	scripts/build-image $(ARGS)

# Once, rather than in each process that finds the cache empty.
KERNEL_SOURCES := native/*.py core/sessions.py skills/*.py skills/*/*.py skills/fitting/kernels/*.py
kernels: .venv/.compiled
.venv/.compiled: .venv/.installed-dev $(wildcard $(addprefix src/tutelage/,$(KERNEL_SOURCES)))
	@$(BIN)/tutelage compile
	@touch $@

lint: lint-python lint-proto

lint-python: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

lint-proto: .venv/.installed-dev
	scripts/get-tool buf
	buf lint
	scripts/generate --check

# One thread, since speeds are compared as CPU time. ARGS names the benchmarks to run.
bench: .venv/.installed-dev
	@$(PIP) --editable '.[bench]'
	$(ONE_THREAD) $(BIN)/python -m benchmarks $(ARGS)

weights: .venv/.installed-dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m benchmarks.vocabulary_weights

format: .venv/.installed-dev
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

generate: .venv/.installed-dev
	scripts/generate

# Pins the newest version of everything.
constraints:
	$(PYTHON) -m venv --clear .tools/pins
	.tools/pins/bin/pip install --quiet uv '.[test,lint,bench]'
	.tools/pins/bin/pip freeze --exclude tutelage > constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Tutelage needs Python 3.11 or newer: pass PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Tutelage into .venv"
	@$(PIP) --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Tutelage and its development tools into .venv"
	@scripts/install .venv --constraint constraints.txt --editable '.[test,lint]'
	@touch $@ .venv/.installed
