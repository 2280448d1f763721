PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

# The pages' scripts need no build. Node runs only the tools that check them.
BIOME := npx --yes @biomejs/biome@2.6.12
TSC := npx --yes --package typescript@7.1.2 tsc

# Each further check has an environment of its own, $(VENV)-NAME, which uv fills in seconds.
SCRIPTS := $(notdir $(BIN))
UV := $(VENV)-uv/$(SCRIPTS)/uv
EXTRAS := core serve onnx llm cluster neural
# PyTorch comes first, from pip and at a fixed version, so that no build for GPUs is chosen.
TORCH := torch==2.13.0

# Between them, these tests call on every dependency.
LOWEST_TESTS := tests/files/test_excel.py tests/files/test_exports.py tests/files/test_office.py \
	tests/files/test_reading.py tests/files/test_writing.py tests/cli/test_main_job.py \
	tests/cli/test_terminal.py tests/server/test_routes.py tests/text/test_tokens.py \
	tests/estimators/test_worked_examples.py tests/model/test_onnx.py \
	tests/app/test_importing.py::test_a_channel_is_not_taken_for_labels_and_columns_can_change_later \
	tests/model/test_encoder.py::test_format_1_still_predicts_the_same \
	tests/training/test_search.py::test_bayes_moves_towards_the_good_values \
	tests/tagging/test_taggers.py::test_crfsuite_trains_the_same_model \
	tests/cluster/test_prediction.py::test_parquet_keeps_its_types_and_order

.PHONY: app demo test docs docs-serve extras neural lowest environments lint format bench messages windows test-windows clean

app: $(VENV)/core.installed
	$(BIN)/gallae app $(ARGS)

demo: $(VENV)/core.installed
	mkdir -p demo
	$(BIN)/gallae fill examples/tickets_ko.xlsx -o demo/filled.xlsx --model demo/support.gallae --report demo/report.html
	$(BIN)/gallae predict demo/support.gallae examples/new_ko.csv -o demo/labelled.xlsx
	$(BIN)/gallae predict demo/support.gallae --say "주문한 지 일주일인데 택배가 아직 안 왔어요" --explain
	$(BIN)/gallae fill examples/half_year_ko.csv -o demo/half_year.xlsx --model demo/half_year.gallae
	$(BIN)/gallae trend demo/half_year.gallae demo/half_year.xlsx --time 접수일 --by 채널 --by 연령대 -o demo/trend.xlsx --report demo/trend.html

test: $(VENV)/test.installed
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

docs: $(VENV)-docs/installed
	$(VENV)-docs/$(SCRIPTS)/mkdocs build

# Browsers run the search only on pages that a server sends.
docs-serve: $(VENV)-docs/installed
	$(VENV)-docs/$(SCRIPTS)/mkdocs serve $(ARGS)

# One extra can hide another's breakage, so each does its job with nothing else installed.
extras: $(EXTRAS:%=extra-%)

extra-%: $(VENV)-%/installed
	$(VENV)-$*/$(SCRIPTS)/python tools/try_extra.py $*

# The neural extra holds tokenizers to an older version, so the tests of ONNX run here again.
neural: $(VENV)-neural-tests/installed
	$(VENV)-neural-tests/$(SCRIPTS)/python -m pytest -k "neural or test_onnx" $(ARGS)

lowest: $(VENV)-lowest/installed
	$(VENV)-lowest/$(SCRIPTS)/python -m pytest -m "not corpus" $(LOWEST_TESTS) $(ARGS)

environments: $(foreach name,$(EXTRAS) docs neural-tests lowest,$(VENV)-$(name)/installed)

lint: $(VENV)/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIOME) ci --error-on-warnings
	$(TSC)

format: $(VENV)/lint.installed
	$(BIN)/ruff format .
	$(BIOME) check --write

bench: $(VENV)/bench.installed
	$(BIN)/python benchmarks/nine_sets.py $(ARGS)

messages: $(VENV)/test.installed
	$(BIN)/python tools/messages.py

windows: $(VENV)/windows.installed
	$(BIN)/python tools/windows/build.py $(ARGS)

# Compressing takes minutes, so the tests build again only after a change.
dist/SHA256SUMS: $(VENV)/windows.installed \
		$(wildcard $(shell git ls-files src tools/windows ':!*wine.py' ':!*test_*' 2>/dev/null))
	$(BIN)/python tools/windows/build.py

test-windows: dist/SHA256SUMS
	SUITE_ARGS="$(ARGS)" $(BIN)/python -m pytest -v tools/windows/test_download.py

clean:
	rm -rf demo dist build/windows "$${XDG_CACHE_HOME:-$${LOCALAPPDATA:-$$HOME/.cache}}/gallae/kernels"

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/%.installed: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e ".$(if $(filter core,$*),,[$*])"
	touch $@

$(UV):
	$(PYTHON) -m venv $(VENV)-uv
	$(VENV)-uv/$(SCRIPTS)/python -m pip install --quiet --disable-pip-version-check uv

# The source is installed in place, so environments with the same Numba share its compiled kernels.
$(VENV)-%/installed: WANTED = -e ".[$*]"
$(VENV)-core/installed: WANTED = -e .
$(VENV)-neural-tests/installed: WANTED = -e ".[neural,test]"
$(VENV)-lowest/installed: WANTED = -e ".[test]" -r $(@D)/lowest.txt
$(VENV)-%/installed: pyproject.toml | $(UV)
	$(UV) venv --quiet --clear --python $(VENV)-uv $(@D)
	$(if $(filter lowest,$*),$(PYTHON) tools/lowest_versions.py > $(@D)/lowest.txt)
	$(if $(filter neural% lowest,$*),$(VENV)-uv/$(SCRIPTS)/python -m pip --python $(@D) install \
		--quiet --disable-pip-version-check --no-compile --no-deps $(TORCH))
	$(UV) pip install --quiet --python $(@D) $(WANTED)
	touch $@
