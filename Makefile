PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed

.PHONY: demo test lint bench validate

demo: $(READY)
	@mkdir -p demo
	$(BIN)/strandwise cpg call examples/human_chr20.fa.gz -o demo/islands.bed --report demo/report.html
	@echo "The report is at $(CURDIR)/demo/report.html"

test: lint
	$(BIN)/pytest -q -n auto --maxprocesses 4

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Both take DATA=folder: see docs/performance.md and docs/cpg.md.
bench: $(READY)
	$(BIN)/python benchmarks/engine.py
	$(BIN)/python benchmarks/commands.py --data "$(DATA)"

validate: $(READY)
	$(BIN)/python validation/cpg_accuracy.py --data "$(DATA)"

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@
