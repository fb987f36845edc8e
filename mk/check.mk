# The tests of the internals: each tuned kernel against a plain one, and the core's units.

COMPUTE_SANITIZER ?= $(firstword $(shell command -v compute-sanitizer) $(CUDA_HOME)/bin/compute-sanitizer)
TEST_PRODUCTS += $(BUILD)/check $(BUILD)/units

$(BUILD)/check: $(call objects,$(wildcard tests/check/*.c) $(CORE_SOURCES))
	$(call say,LINK)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(CORE_LIBS) -o $@

$(BUILD)/units: $(call objects,$(wildcard tests/units/*.c) $(CORE_SOURCES))
	$(call say,LINK)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -lcriterion $(CORE_LIBS) -o $@

.PHONY: check test-kernels-and-units sanitize-kernels-and-units sanitize-gpu test-small-cards

check: all $(BUILD)/check ## check each tuned kernel against a plain one
	$(BUILD)/check

test: test-kernels-and-units
test-kernels-and-units: test-programs
	$(BUILD)/check
	$(BUILD)/units

sanitize: sanitize-kernels-and-units
sanitize-kernels-and-units:
	+$(call sanitized,asan,-fsanitize=address -fsanitize=undefined,check units)
	REQUIRE_GPU=0 $(BUILD)-asan/check
	$(BUILD)-asan/units

test-small-cards: test-programs ## run the GPU's tests within the limits of a Pascal, a Turing and a small Ampere (needs a GPU)
	for card in 48 64 100; do export REQUIRE_GPU=1 PEAKTAG_SMALL_CARD=$$card; \
	    $(BUILD)/check 'cuda/*' 'cufft/*' && $(BUILD)/suite --filter '*_on_cuda' || exit; done

# These rows launch every kernel of the search, and each size of its FFT. The filters name the
# kernels by their parameters' types, which leaves out cuFFT's own.
GPU_ROWS := 'cuda/fused-*-all' 'cuda/fused-1024-*' cuda/split-32768 cuda/split-262144 cuda/best \
    cuda/fixed-threshold cuda/frames-partitions cuda/frames-steps cuda/painter cufft/dwells \
    'cuda/whitened-*' 'cuda/dc-*' 'cuda/screen-*' cuda/frames-bank 'cuda/cross-*' \
    'cuda/partitioned-*' cuda/split-dwell 'cuda/*dopplers*' cuda-48k/split-8192 'cuda/passing-*' \
    'cuda/subbands-*' 'cuda/words-*' 'cuda/blanked-in-*'
OWN_KERNELS := $(addprefix --kernel-name kns=,job_view _arrays mixed_references dc_input cross_plan cross_job \
    block_input cut_input row_part marked_rows confirm_launch)
sanitizer = REQUIRE_GPU=1 $(COMPUTE_SANITIZER) --tool $(1) --error-exitcode 1 $(OWN_KERNELS)
gpu_sanitized = $(sanitizer) $(BUILD)/check --in-process --verbose $(GPU_ROWS) && \
    $(sanitizer) --target-processes all $(BUILD)/suite --filter 'confirm/@(other|codes)*'

sanitize-gpu: $(BUILD)/check $(BUILD)/suite $(BUILD)/libpeaktag-cuda.so ## run the kernels under compute-sanitizer (needs a GPU)
	$(call gpu_sanitized,memcheck); first=$$?; $(call gpu_sanitized,racecheck) && exit $$first
