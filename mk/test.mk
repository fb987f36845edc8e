# The tests. Those that need a GPU are skipped without one, or fail under REQUIRE_GPU=1.

# A folder of real recordings with its own `check` program. One beside the checkout is used.
RECORDINGS ?= $(patsubst %/check,%,$(firstword $(wildcard ../*/recordings/check)))

SUPPORT_SOURCES := $(wildcard tests/support/*.c) $(MORE_SUPPORT)
TEST_SOURCES := $(SUPPORT_SOURCES) $(wildcard tests/plugin/*.c)
TEST_LIBS := -lcriterion -ldl -lm -pthread
ifeq ($(CUDA),1)
TEST_SOURCES += $(wildcard tests/kernels/*.c tests/kernels/*.cu)
TEST_LIBS += $(CUDA_RUNTIME) -lstdc++
endif
TEST_PRODUCTS += $(BUILD)/suite

$(BUILD)/suite: $(call objects,$(TEST_SOURCES)) $(BUILD)/libpeaktag.so
	$(call say,LINK)
	$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(LINK_PEAKTAG) $(TEST_LIBS) -o $@

# A stand-in for the CUDA back end that fails on demand, and a core whose allocations do.
CORE_OBJECTS = $(call objects,$(CORE_SOURCES))
WRAPPED := malloc calloc realloc strdup posix_memalign aligned_alloc mmap
TEST_PRODUCTS += $(BUILD)/libfailing.so $(BUILD)/failures

$(BUILD)/libfailing.so: $(call objects,tests/failures/failing_backend.c) \
    $(filter $(BUILD)/obj/host_dsp/% $(BUILD)/obj/peaks/%,$(CORE_OBJECTS))
	$(call say,LINK)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared $^ $(CORE_LIBS) -o $@

$(BUILD)/failures: $(call objects,$(wildcard tests/failures/*_test.c) $(SUPPORT_SOURCES)) $(CORE_OBJECTS) | $(PROTOCOLS)
	$(call say,LINK)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(WRAPPED:%=-Wl,--wrap=%) -lcriterion $(CORE_LIBS) -o $@

ifeq ($(SOAPY),1)
TEST_PRODUCTS += $(BUILD)/soapy/libplayback.so
$(BUILD)/soapy/libplayback.so: tests/tools/playback_driver.cc
	@mkdir -p $(@D)
	$(call say,CXX)
	$(CXX) -std=c++17 $(WARNINGS) -O1 -shared -fPIC $< -lSoapySDR -o $@
endif

.PHONY: sigmf test test-programs test-screen sanitize fuzz
sigmf: ## install SigMF's own library, with which the tests also open recordings of bursts
	$(PYTHON) -m pip install --quiet --no-deps --upgrade --target build/sigmf sigmf==1.14.0

test-programs: all $(TEST_PRODUCTS)

test: test-programs ## run every test
	$(BUILD)/suite
	$(BUILD)/failures
	BUILD=$(BUILD) RECORDINGS=$(RECORDINGS) $(PYTHON) -m pytest -q tests

test-screen: test-programs ## search millions of bursts with the screen on and off (minutes; best on a GPU)
	SCREEN_ROUNDS=$(or $(SCREEN_ROUNDS),12) $(BUILD)/suite --verbose --filter 'screen/loses*'

$(BUILD)/threads: $(call objects,tests/threads/threads.c) $(BUILD)/libpeaktag.so
	$(call say,LINK)
	$(CC) $(CFLAGS) $(LDFLAGS) $< $(LINK_PEAKTAG) -lm -pthread -o $@

THREADS = TSAN_OPTIONS=halt_on_error=1 timeout 300 $(BUILD)-tsan/threads sample_rate=1e6 history=8
sanitized = $(MAKE) --no-print-directory BUILD=$(BUILD)-$(1) CUDA=0 CFLAGS='-O2 -g -fno-sanitize-recover=all $(2)' \
    $(addprefix $(BUILD)-$(1)/,$(3))

# Criterion's runner leaks at exit, so leaks are looked for by the test of failed allocations.
sanitize: export ASAN_OPTIONS = leak_check_at_exit=0
sanitize: ## run the C tests under ASan and UBSan, and the test of threads under TSan
	+$(call sanitized,asan,-fsanitize=address -fsanitize=undefined,suite failures libfailing.so)
	$(BUILD)-asan/suite
	$(BUILD)-asan/failures
	+$(call sanitized,tsan,-fsanitize=thread,threads libfailing.so)
	$(THREADS) backend=cpu threads=3 remove_dc=true
	FAIL_AT=400 $(THREADS) cuda.confirm=device cuda.library=$(BUILD)-tsan/libfailing.so

FUZZ_SECONDS ?= 600
# The sanitizers keep loops from vectorising, which clang would warn of.
$(BUILD)/fuzzer: tests/fuzz/fuzzer.c $(CORE_SOURCES)
	@mkdir -p $(@D)
	$(call say,CLANG)
	clang $(C_DIALECT) -Wno-pass-failed -O1 -g -fsanitize=fuzzer,address,undefined \
	    -fno-sanitize-recover=all $^ $(CORE_LIBS) -o $@

fuzz: $(addprefix fuzz-,cfg wav sigmf-meta npy sdriq wv) ## fuzz the readers of settings and recordings (needs clang)
fuzz-%: $(BUILD)/fuzzer
	mkdir -p $(BUILD)/corpus/$* && cp tests/fuzz/seed.$* $(BUILD)/corpus/$*
	cd $(BUILD)/corpus && ENDING=$* ../fuzzer -max_total_time=$(FUZZ_SECONDS) -max_len=2048 $*
