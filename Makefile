PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed
PYTEST := pytest -q -n auto --maxprocesses 4 --dist worksteal

.PHONY: demo test pytest lint docs test-versions test-lowest test-newest test-install guarded bench validate

demo: $(READY)
	@mkdir -p demo
	$(BIN)/strandwise cpg call examples/human_chr20.fa.gz -o demo/islands.bed --report demo/report.html
	$(BIN)/strandwise ancestry simulate --seed 1 -o demo/simulated
	$(BIN)/strandwise ancestry infer demo/simulated/genotypes.bed -K 2 -o demo/inferred
	$(BIN)/strandwise ancestry evaluate demo/inferred --truth demo/simulated/truth.tsv
	@echo "The reports are in $(CURDIR)/demo:"
	@cd demo && ls *.html */*.html

test: $(READY)
	$(MAKE) --no-print-directory -j3 lint docs pytest

pytest: $(READY)
	OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/$(PYTEST)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(READY)
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

# The tests at both ends of what pyproject.toml allows. TESTS=... names some of them.
OLDEST_PYTHON ?= python3.11
NEWEST_PYTHON ?= python3.15
VENVS ?= .venvs
# Each keeps its own compiled kernels, which another version of Numba would overwrite.
test_in = NUMBA_CACHE_DIR=$(abspath $(1))/kernels $(1)/bin/$(PYTEST) $(TESTS)

test-versions: test-lowest test-newest

test-lowest:
	$(OLDEST_PYTHON) -m venv $(VENVS)/lowest
	sed -nE 's/.*"([a-z][a-z0-9-]*)>=([0-9.]+).*/\1==\2/p' pyproject.toml > $(VENVS)/lowest/bounds.txt
	$(VENVS)/lowest/bin/pip install --quiet --constraint $(VENVS)/lowest/bounds.txt --editable ".[test]"
	$(call test_in,$(VENVS)/lowest)

test-newest:
	$(NEWEST_PYTHON) -m venv $(VENVS)/newest
	$(VENVS)/newest/bin/pip install --quiet --upgrade --upgrade-strategy eager --editable ".[test]"
	$(call test_in,$(VENVS)/newest)

# The README's examples, from a wheel and from a git URL of the last commit.
test-install:
	$(PYTHON) scripts/check_install.py

# The tests again, crashing if a kernel strays outside an array. It needs a C compiler.
guarded: $(READY)
	for side in after before; do \
		GUARD=$$side PYTHONPATH=validation $(BIN)/pytest -q -n auto -p guard_pages || exit 1; done

# Both take DATA=folder: the pages in docs/ say what it must hold.
# A script that misses a target does not stop the others; make fails at the end.
each = failed=0; for script in $(1); do echo; echo "\#\# $$script"; \
	OPENBLAS_NUM_THREADS=1 $(BIN)/python $$script --data "$(DATA)" || failed=1; done; exit $$failed

BENCHMARKS ?= engine commands growth fragments ancestry painting gwas gwas_ld gwas_regressions coalescent genes prokaryote_genes topology chromatin evolution conservation

bench: $(READY)
	@$(call each,$(BENCHMARKS:%=benchmarks/%.py))

validate: $(READY)
	@$(call each,$(wildcard validation/*_accuracy.py) validation/prokaryote_genes.py)

# uv installs these in a fifth of pip's time.
$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --system-certs --python $(BIN)/python --constraint constraints.txt --editable ".[dev]"
	@touch $@
