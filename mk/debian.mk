# `make deps test` on a bare Debian 13, whose compiler and libraries may be newer than the host's.

# A folder that is named is kept, and used again. Otherwise the root is fresh, and removed afterwards.
DEBIAN_ROOT ?=
# The root tries nvcc against its own compiler, unless the caller has set CUDA. It has no driver, so
# one architecture will do.
IN_DEBIAN = make deps test V=$(V) WERROR=$(WERROR) CUDA_ARCH='$(or $(CUDA_ARCH),90)' \
    $(if $(filter-out file,$(origin CUDA)),CUDA=$(CUDA))

.PHONY: test-debian13
test-debian13: ## build and test in a fresh Debian 13 root (as root)
	mk/install-packages mk/packages-debian.txt
ifeq ($(DEBIAN_ROOT),)
	folder=$$(mktemp -d -p /var/tmp) && trap 'rm -rf --one-file-system "$$folder"' EXIT INT TERM && \
	    mk/in-debian trixie "$$folder/root" $(IN_DEBIAN)
else
	mk/in-debian trixie "$(DEBIAN_ROOT)" $(IN_DEBIAN)
endif
