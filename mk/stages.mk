# The example stages: one in CUDA, and one in OpenACC where GCC can offload to NVIDIA's GPUs.

ifeq ($(CUDA),1)
STAGES += $(BUILD)/peaktag-stages/lowpass.so
$(BUILD)/peaktag-stages/lowpass.so: $(call objects,flowgraphs/stages/lowpass.cu)
	@mkdir -p $(@D)
	$(call say,LINK)
	$(CXX) $(LDFLAGS) -shared $^ -Wl,--exclude-libs,ALL $(CUDA_RUNTIME) -o $@
endif

# Looked up as a program, because GCC 14 keeps it in libexec and GCC 12 with the libraries.
OPENACC ?= $(if $(wildcard $(shell $(CC) -print-prog-name=accel/nvptx-none/mkoffload)),1,0)
# PTX for this card runs on later ones too.
OPENACC_ARCH ?= 75

ifeq ($(OPENACC),1)
STAGES += $(BUILD)/peaktag-stages/blanker.so
# GCC 12 puts its table of kernels among the constants, where it needs a text relocation.
$(BUILD)/peaktag-stages/blanker.so: flowgraphs/stages/blanker.c $(wildcard include/peaktag/*.h) $(BUILD)/flags
	@mkdir -p $(@D)
	$(call say,OPENACC)
	$(CC) $(C_DIALECT) -O2 -fPIC -fvisibility=hidden -shared -fopenacc -foffload=nvptx-none \
	    -foffload-options=nvptx-none=-misa=sm_$(OPENACC_ARCH) -fcf-protection=none -fno-stack-protector \
	    -Wl,-z,notext $(LDFLAGS) $< -lm -o $@
else
LEFT_OUT += "the OpenACC example (no gcc-offload-nvptx, or OPENACC=0)"
endif
PRODUCTS += $(STAGES)
