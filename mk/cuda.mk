# The CUDA back end, built where an nvcc is found that works. CUDA=0 leaves it out, and CUDA=1 insists.

NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
NO_CUDA := "the cuda back end (no nvcc, or CUDA=0)"
NVCC_TRIAL := $(BUILD)/nvcc-trial
COMPILING := $(filter-out clean deps format help test-debian13 uninstall,$(or $(MAKECMDGOALS),all))

ifndef CUDA
ifeq ($(and $(NVCC),$(COMPILING)),)
CUDA := 0
else ifeq ($(shell mk/try-nvcc $(NVCC_TRIAL) $(NVCC) $(NVCCFLAGS) && echo works),works)
CUDA := 1
else
CUDA := 0
NO_CUDA := "the cuda back end ($(NVCC) cannot compile with the host compiler; $(NVCC_TRIAL)/log \
    says why). Install a newer CUDA Toolkit, or a g++ that this one supports and name it, as in: \
    make NVCCFLAGS=-ccbin=g++-10"
endif
endif

ifeq ($(CUDA),1)
CUDA_HOME := $(abspath $(dir $(realpath $(NVCC)))..)

# Build for every architecture in a package, with no card here, or with a card that this nvcc does
# not know. A newer card runs the last architecture's PTX.
ifndef CUDA_ARCH
PASCAL_TO_BLACKWELL := 60 61 62 70 72 75 80 86 87 88 89 90 100 101 103 110 120 121
KNOWN_CARDS := $(filter $(patsubst sm_%,%,$(shell $(NVCC) --list-gpu-code)),$(PASCAL_TO_BLACKWELL))
CARDS_HERE := $(if $(filter deb wheel,$(MAKECMDGOALS)),,$(shell \
    nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | grep -x '[0-9.]*' | tr -d .))
UNKNOWN_CARDS := $(filter-out $(KNOWN_CARDS),$(CARDS_HERE))
CUDA_ARCH := $(or $(if $(UNKNOWN_CARDS),,$(filter $(CARDS_HERE),$(KNOWN_CARDS))),$(KNOWN_CARDS))
TOO_OLD := $(filter 60 61 62 70 72,$(UNKNOWN_CARDS))
LEFT_OUT += $(if $(TOO_OLD),"code for the sm_$(firstword $(TOO_OLD)) card here (this nvcc has dropped it; use CUDA 12)")
endif

NVCC_TARGETS := $(foreach arch,$(CUDA_ARCH),-gencode arch=compute_$(arch),code=sm_$(arch)) \
    -gencode arch=compute_$(lastword $(CUDA_ARCH)),code=compute_$(lastword $(CUDA_ARCH))
NVCC_FLAGS = -std=c++17 -O3 -I. -Iinclude $(NVCC_TARGETS) -Xfatbin -compress-all -Wno-deprecated-gpu-targets \
    -Xcompiler -fPIC,-fvisibility=hidden,-Wall,-Wextra \
    $(if $(WERROR),-Werror all-warnings -Xcompiler -Werror) $(NVCCFLAGS)
# The runtime is linked in, so the library needs only the driver and cuFFT.
CUDA_RUNTIME := -L$(CUDA_HOME)/lib64 -L$(CUDA_HOME)/lib -lcudart_static -ldl -lrt -pthread
CUDA_LIBS := -Wl,-rpath,$(CUDA_HOME)/lib64 -Wl,--exclude-libs,ALL -lcufft $(CUDA_RUNTIME)
PRODUCTS += $(BUILD)/libpeaktag-cuda.so $(BUILD)/libpeaktag-baselines.so
BASELINE_SOURCES := $(wildcard kernels/baselines/*.cu)
CUDA_SOURCES := $(filter-out $(BASELINE_SOURCES),$(wildcard kernels/*.cu kernels/*/*.cu))

$(BUILD)/cuda-flags: FORCE
	$(call record,$(NVCC) $(NVCC_FLAGS) $(LDFLAGS))

# A CFAR threshold takes a dozen quotients, and needs none to the last bit.
$(BUILD)/obj/kernels/measure/cfar.cu.o: private NVCC_FLAGS += -prec-div=false
# Nor do a fit's floats, whose exact quotients and roots would crowd the instruction cache.
$(BUILD)/obj/kernels/confirm/kernel.cu.o: private NVCC_FLAGS += -prec-div=false -prec-sqrt=false

$(BUILD)/obj/%.cu.o: %.cu $(BUILD)/cuda-flags
	@mkdir -p $(@D)
	$(call say,NVCC)
	$(NVCC) $(NVCC_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/libpeaktag-cuda.so: $(call objects,$(CUDA_SOURCES))
$(BUILD)/libpeaktag-baselines.so: $(call objects,$(BASELINE_SOURCES) $(filter %/gpu.cu,$(CUDA_SOURCES)))
$(BUILD)/libpeaktag-cuda.so $(BUILD)/libpeaktag-baselines.so:
	$(call say,LINK)
	$(CXX) $(LDFLAGS) -shared $^ $(CUDA_LIBS) -o $@
else
LEFT_OUT += $(NO_CUDA)
endif
