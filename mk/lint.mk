# The linters, at pinned versions from PyPI, as each release formats and warns a little differently.

LINTERS ?= build-linters
SOURCE_DIRS := include plugin peaks host_dsp kernels formats readers tools tests flowgraphs
FROZEN := tests/abi/%
found = $(filter-out $(FROZEN),$(shell find $(SOURCE_DIRS) $(foreach ending,$(1),-name '*.$(ending)' -o) -false))
FORMATTED = $(call found,c cc cu cuh h)
TIDIED = $(call found,c $(if $(filter 1,$(GNURADIO)),cc) $(if $(filter 1,$(CUDA)),cu))
TYPED = $(filter-out tests/%,$(call found,py)) $(wildcard bindings/*/*.py bindings/*/*/*.py docs/*/*.py mk/*.py)

$(LINTERS)/installed: mk/linters.txt
	$(call say,PIP)
	$(PYTHON) -m venv --system-site-packages $(LINTERS)
	$(LINTERS)/bin/pip install --quiet -r $<
	mkdir -p $(LINTERS)/from-gcc && ln -sf "$$(gcc -print-file-name=include/openacc.h)" $(LINTERS)/from-gcc
	@touch $@

TIDY_FLAGS.c = $(C_DIALECT) $(TOOL_FLAGS) -isystem $(LINTERS)/from-gcc
TIDY_FLAGS.cc = $(CXX_DIALECT)
TIDY_FLAGS.cu = -x cuda --cuda-path=$(CUDA_HOME) --cuda-host-only -nocudalib \
    -Wno-unknown-cuda-version -std=c++17 -I. -Iinclude

# The analyser's limit of steps in one function. The few functions that reach it take most of the time.
ANALYSIS_STEPS ?= 50000

$(BUILD)/tidy/%: % .clang-tidy $(call found,h cuh) $(LINTERS)/installed
	$(call say,TIDY)
	$(LINTERS)/bin/clang-tidy --quiet $< -- $(TIDY_FLAGS$(suffix $<)) \
	    -Xclang -analyzer-config -Xclang max-nodes=$(ANALYSIS_STEPS)
	@mkdir -p $(@D) && touch $@

.PHONY: linters lint lint-deep format
linters: $(LINTERS)/installed

lint: $(LINTERS)/installed $(addprefix $(BUILD)/tidy/,$(TIDIED)) ## check the layout, the C, C++ and CUDA, and the Python
	$(LINTERS)/bin/clang-format --dry-run --Werror $(FORMATTED)
	$(PYTHON) mk/check-arrows.py $(filter-out tests/% flowgraphs/%,$(FORMATTED))
	$(LINTERS)/bin/ruff format --check .
	$(LINTERS)/bin/ruff check .
	$(LINTERS)/bin/mypy $(TYPED)

lint-deep: ## the same, with the analyser's full allowance (ten minutes on two cores)
	+$(MAKE) --no-print-directory BUILD=$(BUILD)-deep ANALYSIS_STEPS=225000 lint

format: $(LINTERS)/installed ## lay the code out as lint wants it
	$(LINTERS)/bin/clang-format -i $(FORMATTED)
	$(LINTERS)/bin/ruff format .
	$(LINTERS)/bin/ruff check --fix-only .
