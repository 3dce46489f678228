PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed

.PHONY: demo test lint bench validate

demo: $(READY)
	@mkdir -p demo
	$(BIN)/strandwise cpg call examples/human_chr20.fa.gz -o demo/islands.bed --report demo/report.html
	$(BIN)/strandwise ancestry simulate --seed 1 -o demo/simulated
	$(BIN)/strandwise ancestry infer demo/simulated/genotypes.bed -K 2 -o demo/inferred
	$(BIN)/strandwise ancestry evaluate demo/inferred --truth demo/simulated/truth.tsv
	@echo "The reports are in $(CURDIR)/demo:"
	@cd demo && ls *.html */*.html

test: lint
	$(BIN)/pytest -q -n auto --maxprocesses 4

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Both take DATA=folder: the pages in docs/ say what it must hold.
# PYTMHMM=path names a Python that has pyTMHMM, which needs an older NumPy.
bench: $(READY)
	$(BIN)/python benchmarks/engine.py
	$(BIN)/python benchmarks/commands.py --data "$(DATA)"
	$(BIN)/python benchmarks/ancestry.py --data "$(DATA)"
	$(BIN)/python benchmarks/painting.py --data "$(DATA)"
	$(BIN)/python benchmarks/gwas.py
	$(BIN)/python benchmarks/coalescent.py --data "$(DATA)"
	$(BIN)/python benchmarks/genes.py --data "$(DATA)"
	$(BIN)/python benchmarks/topology.py --data "$(DATA)" --peer-python "$(PYTMHMM)"
	$(BIN)/python benchmarks/chromatin.py
	$(BIN)/python benchmarks/conservation.py

validate: $(READY)
	$(BIN)/python validation/cpg_accuracy.py --data "$(DATA)"
	$(BIN)/python validation/ancestry_accuracy.py --data "$(DATA)"
	$(BIN)/python validation/painting_accuracy.py --data "$(DATA)"
	$(BIN)/python validation/gwas_accuracy.py --data "$(DATA)"
	$(BIN)/python validation/coalescent_accuracy.py --data "$(DATA)"
	$(BIN)/python validation/genes_accuracy.py --data "$(DATA)"
	$(BIN)/python validation/topology_accuracy.py --data "$(DATA)"
	$(BIN)/python validation/conservation_accuracy.py --data "$(DATA)"

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@
