# The tests. Those that need a GPU are skipped without one, or fail under REQUIRE_GPU=1.

# A folder of real recordings with its own `check` program. It is used if it is there.
RECORDINGS ?= ../shared/recordings

TEST_SOURCES := $(wildcard tests/support/*.c tests/plugin/*.c tests/host_dsp/*.c)
TEST_LIBS := -lcriterion -lm -pthread
ifeq ($(CUDA),1)
TEST_SOURCES += $(wildcard tests/kernels/*.c tests/kernels/*.cu)
TEST_LIBS += $(CUDA_RUNTIME) -lstdc++
endif
TEST_PRODUCTS += $(BUILD)/suite

# Tests leave out the fields that they do not set.
$(BUILD)/obj/tests/%: PART_FLAGS += -Wno-missing-field-initializers

$(BUILD)/suite: $(call objects,$(TEST_SOURCES)) $(BUILD)/libpeaktag.so
	$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(LINK_PEAKTAG) $(TEST_LIBS) -o $@

ifeq ($(SOAPY),1)
TEST_PRODUCTS += $(BUILD)/soapy/libplayback.so
$(BUILD)/soapy/libplayback.so: tests/tools/playback_driver.cc
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(WARNINGS) -O1 -shared -fPIC $< -lSoapySDR -o $@
endif

.PHONY: test test-programs
test-programs: all $(TEST_PRODUCTS)

test: test-programs ## run every test
	$(BUILD)/suite
	BUILD=$(BUILD) RECORDINGS=$(RECORDINGS) $(PYTHON) -m pytest -q tests
