PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: app demo test lint bench messages clean

app: $(VENV)/core.installed
	$(BIN)/gallae app $(ARGS)

demo: $(VENV)/core.installed
	mkdir -p demo
	$(BIN)/gallae fill examples/tickets_ko.xlsx -o demo/filled.xlsx --model demo/support.gallae --report demo/report.html
	$(BIN)/gallae predict demo/support.gallae examples/new_ko.csv -o demo/labelled.xlsx
	$(BIN)/gallae predict demo/support.gallae --say "주문한 지 일주일인데 택배가 아직 안 왔어요" --explain

test: $(VENV)/test.installed
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: $(VENV)/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/bench.installed
	$(BIN)/python benchmarks/nine_sets.py $(ARGS)

messages: $(VENV)/test.installed
	$(BIN)/python tools/messages.py

clean:
	find src -name '*.nb[ic]' -delete
	rm -rf demo

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/%.installed: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e ".$(if $(filter core,$*),,[$*])"
	touch $@
