# The GNU Radio blocks, built where GNU Radio 3.10 and pybind11 are found. GNURADIO=0 leaves them out.

GNURADIO ?= $(if $(wildcard /usr/include/pybind11),$(call has_package,'gnuradio-runtime >= 3.10'),0)

ifeq ($(GNURADIO),1)
MODULE_DIR := $(BUILD)/python/gnuradio/peaktag
MODULE := $(MODULE_DIR)/_blocks$(call python_says,get_config_var("EXT_SUFFIX"))
CXX_DIALECT := -std=c++17 -I. -Iinclude $(WARNINGS) -isystem $(call python_says,get_path("include")) \
    $(shell pkg-config --cflags gnuradio-runtime spdlog)
PRODUCTS += $(MODULE) $(MODULE_DIR)/__init__.py $(MODULE_DIR)/_settings.py \
    $(BUILD)/peaktag-flowgraph-bench.py

$(BUILD)/obj/%.cc.o: %.cc $(BUILD)/flags
	@mkdir -p $(@D)
	$(call say,CXX)
	$(CXX) $(CXX_DIALECT) -fPIC -fvisibility=hidden $(CPPFLAGS) $(CXXFLAGS) -MMD -MP -c $< -o $@

$(MODULE): $(call objects,$(wildcard plugin/gnuradio/*.cc)) $(BUILD)/libpeaktag.so
	@mkdir -p $(@D)
	$(call say,LINK)
	$(CXX) $(LDFLAGS) -shared $(filter %.o,$^) -L$(BUILD) -lpeaktag \
	    -Wl,-rpath,'$$ORIGIN/../../..:$$ORIGIN/../../../..' $(shell pkg-config --libs gnuradio-fft spdlog) -o $@

$(MODULE_DIR)/__init__.py: plugin/gnuradio/python/__init__.py
$(MODULE_DIR)/_settings.py: bindings/python/peaktag/_settings.py
$(MODULE_DIR)/__init__.py $(MODULE_DIR)/_settings.py:
	$(call say,COPY)
	install -D -m 644 $< $@
else
LEFT_OUT += "the GNU Radio blocks (no gnuradio-dev 3.10 and pybind11, or GNURADIO=0)"
endif
