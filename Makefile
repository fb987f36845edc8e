# Every task: `make help` lists them. Each optional part has its rules in a file under mk/.

BUILD ?= build
FFTW ?= 1
PYTHON ?= /usr/bin/python3
CFLAGS ?= -O3 -g1
CXXFLAGS ?= -O2

# Commands are shown only with V=1. Otherwise a rule names what it makes, by $(call say,VERB).
ifneq ($(V),1)
.SILENT:
ifeq ($(findstring s,$(firstword -$(MAKEFLAGS))),)
say = @printf '  %-7s %s\n' '$(1)' '$@'
endif
endif

# A make within a make shares the outer one's jobs.
MAKEFLAGS += --no-builtin-rules $(if $(filter 0,$(MAKELEVEL)),-j$(shell nproc))

VERSION := $(shell sed -n 's/^\#define PEAKTAG_VERSION "\(.*\)"/\1/p' include/peaktag/peaktag.h)
SONAME := libpeaktag.so.0
WARNINGS := -Wall -Wextra -Wshadow -Wvla -Wformat=2 $(if $(WERROR),-Werror)
C_DIALECT := -std=gnu11 -D_GNU_SOURCE -I. -Iinclude -fopenmp-simd -pthread $(WARNINGS) \
    -Wstrict-prototypes -Wno-missing-field-initializers -Wmissing-prototypes $(if $(filter 1,$(FFTW)),-DHAVE_FFTW)
# These let loops vectorise, and keep NaN and infinity working, which -ffast-math would not. GCC's
# unroll-and-jam comes before its vectoriser, and leaves the inner loop scalar.
C_CODE := -fPIC -fvisibility=hidden -fno-math-errno -fno-trapping-math -ffp-contract=fast \
    $(if $(findstring clang,$(CC)),,-fcx-limited-range -fno-loop-unroll-and-jam)
LINK_PEAKTAG = -L$(BUILD) -lpeaktag -Wl,-rpath,'$$ORIGIN:$$ORIGIN/..:$$ORIGIN/../lib'

objects = $(patsubst %,$(BUILD)/obj/%.o,$(1))
has_package = $(shell pkg-config --exists $(1) 2>/dev/null && echo 1 || echo 0)
python_says = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.$(1))')

CORE_SOURCES := $(wildcard plugin/*.c plugin/*/*.c peaks/*/*.c host_dsp/*.c host_dsp/*/*.c formats/*.c readers/*.c)
CORE_LIBS := -ljansson -lvolk -lliquid -lconfig -ldl -lm -pthread
ifeq ($(FFTW),1)
CORE_LIBS += -lfftw3f
endif
TOOL_SOURCES := $(wildcard tools/*.c tools/*/*.c formats/*.c)
TOOL_FLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags cairo 2>/dev/null))
TOOL_LIBS := -ljansson -lcairo -lliquid -ldl -lm -pthread
SOAPY ?= $(call has_package,'SoapySDR >= 0.8')
ifeq ($(SOAPY),1)
TOOL_FLAGS += -DHAVE_SOAPY
TOOL_LIBS += -lSoapySDR
else
LEFT_OUT += "live radios (no libsoapysdr-dev, or SOAPY=0)"
endif
OPENGL ?= $(call has_package,'glfw3 >= 3.3' egl opengl)
ifeq ($(OPENGL),1)
TOOL_FLAGS += -DHAVE_OPENGL
TOOL_LIBS += -lglfw -lEGL -lOpenGL
else
TOOL_SOURCES := $(filter-out tools/scope/%,$(TOOL_SOURCES)) tools/scope/scope.c
LEFT_OUT += "the scope (no libglfw3-dev and libegl-dev, or OPENGL=0)"
endif
HOSTS := $(patsubst flowgraphs/%.c,$(BUILD)/%,$(wildcard flowgraphs/*.c))
$(BUILD)/obj/tools/%: PART_FLAGS += $(TOOL_FLAGS)
PROTOCOLS := $(patsubst conf/protocols/%,$(BUILD)/peaktag-protocols/%,$(wildcard conf/protocols/*.cfg))
PRODUCTS := $(BUILD)/libpeaktag.so $(BUILD)/peaktag $(BUILD)/peaktag-peer-bench.py \
    $(BUILD)/peaktag-april-bench.py $(HOSTS)

.PHONY: all help deps demo bench clean FORCE
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:

# What there is to build depends on what `deps` installs, so later goals get a fresh make.
AFTER_DEPS := $(if $(filter deps,$(MAKECMDGOALS)),$(filter-out deps,$(MAKECMDGOALS)))
ifneq ($(AFTER_DEPS),)
.PHONY: $(AFTER_DEPS)
$(firstword $(AFTER_DEPS)): deps
	@$(MAKE) --no-print-directory $(AFTER_DEPS)
$(wordlist 2,99,$(AFTER_DEPS)) _none: $(firstword $(AFTER_DEPS))
	@:
else
include $(sort $(wildcard mk/*.mk))

all: $(PRODUCTS) ## build the libraries, the command and the examples into build/
	@for part in $(LEFT_OUT); do echo "left out: $$part"; done

demo: all ## find bursts in a generated signal
	$(BUILD)/find_bursts

bench: all ## measure peaktag against its baselines
	$(BUILD)/peaktag bench

clean: ## remove build/
	rm -rf $(BUILD)

help: ## list these tasks
	@sed -n 's/^\([a-z0-9_.-]*\):.*## /\1\t/p' Makefile mk/*.mk | expand -t 23

# Objects are made again when the flags change.
record = @mkdir -p $(@D) && { echo '$(1)' | cmp -s - $@ || echo '$(1)' > $@; }
$(BUILD)/flags: FORCE
	$(call record,$(CC) $(C_DIALECT) $(C_CODE) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $(strip $(LEFT_OUT)))

$(BUILD)/obj/%.c.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(call say,CC)
	$(CC) $(C_DIALECT) $(C_CODE) $(PART_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/$(SONAME): $(call objects,$(CORE_SOURCES)) plugin/exports.map
	$(call say,LINK)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME) \
	    -Wl,--version-script=plugin/exports.map $(filter %.o,$^) $(CORE_LIBS) -o $@

$(BUILD)/libpeaktag.so: $(BUILD)/$(SONAME) | $(PROTOCOLS)
	ln -sf $(SONAME) $@

# The library finds its catalogue beside itself.
$(PROTOCOLS): $(BUILD)/peaktag-protocols/%: conf/protocols/%
	install -D -m 644 $< $@

$(BUILD)/peaktag: $(call objects,$(TOOL_SOURCES)) $(BUILD)/libpeaktag.so
	$(call say,LINK)
	$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(LINK_PEAKTAG) $(TOOL_LIBS) -o $@

$(BUILD)/peaktag-%-bench.py: tools/bench/%.py
	$(call say,COPY)
	install -D -m 644 $< $@

$(HOSTS): $(BUILD)/%: $(BUILD)/obj/flowgraphs/%.c.o $(BUILD)/libpeaktag.so
	$(call say,LINK)
	$(CC) $(CFLAGS) $(LDFLAGS) $< $(LINK_PEAKTAG) -lm -o $@

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
endif

deps: ## install the Debian or Ubuntu packages that are missing
	@mk/install-packages mk/packages.txt
