# The CUDA back end, built where nvcc is found. CUDA=0 leaves it out.

NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
CUDA ?= $(if $(NVCC),1,0)

ifeq ($(CUDA),1)
CUDA_HOME := $(abspath $(dir $(realpath $(NVCC)))..)
# By default: those of the common cards that this nvcc knows, and PTX for later ones.
CUDA_ARCH ?= $(filter $(patsubst sm_%,%,$(shell $(NVCC) --list-gpu-code)),72 75 80 86 87 89 90)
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

$(BUILD)/obj/%.cu.o: %.cu $(BUILD)/flags
	@mkdir -p $(@D)
	$(call say,NVCC)
	$(NVCC) $(NVCC_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/libpeaktag-cuda.so: $(call objects,$(CUDA_SOURCES))
$(BUILD)/libpeaktag-baselines.so: $(call objects,$(BASELINE_SOURCES) $(filter %/gpu.cu,$(CUDA_SOURCES)))
$(BUILD)/libpeaktag-cuda.so $(BUILD)/libpeaktag-baselines.so:
	$(call say,LINK)
	$(CXX) $(LDFLAGS) -shared $^ $(CUDA_LIBS) -o $@
else
LEFT_OUT += "the cuda back end (no nvcc, or CUDA=0)"
endif
