# The core, cross-built for the Arm of a Jetson and tested under qemu-user. It needs Debian.

TESTS ?= *
ARM := $(abspath $(BUILD))-aarch64
# An apt pattern, for libvolk2-dev on Debian 12 and libvolk-dev on 13.
VOLK := '?and(?name(^libvolk2?-dev$$),?version(.))'
ARM_PACKAGES := libarchive-dev libc6-dev libconfig-dev libcriterion-dev libfftw3-dev libjansson-dev \
    libliquid-dev $(VOLK)
ARM_LIBS := $(ARM)/root/usr/lib/aarch64-linux-gnu:$(ARM)/root/lib/aarch64-linux-gnu
EMULATED = EMULATOR=$$(command -v qemu-aarch64) QEMU_LD_PREFIX=$(ARM)/root QEMU_CPU=cortex-a76 qemu-aarch64

$(ARM)/root/made: mk/aarch64.mk
	$(call say,SYSROOT)
	mk/install-packages mk/packages-aarch64.txt
	mk/make-sysroot arm64 $(@D) $(ARM_PACKAGES)
	@touch $@

.PHONY: sysroot test-aarch64
sysroot: $(ARM)/root/made

test-aarch64: sysroot ## cross-build the core for aarch64, and run its tests under qemu-user
	+$(MAKE) --no-print-directory BUILD=$(ARM) CC='aarch64-linux-gnu-gcc --sysroot=$(ARM)/root' CUDA=0 \
	    LDFLAGS=-Wl,-rpath-link,$(ARM_LIBS) CPPFLAGS=-DPATIENCE=6000 MORE_SUPPORT=tests/aarch64/emulated_exec.c \
	    $(addprefix $(ARM)/,suite failures libfailing.so check)
	$(EMULATED) $(ARM)/check --in-process 'math/pruned-fft' 'fixed-fft/*' 'cpu/screen-lanes*'
	$(EMULATED) $(ARM)/suite --filter '$(TESTS)'
	$(EMULATED) $(ARM)/failures --filter '$(TESTS)'
