# The Python package: in build/python, for pip, and as a wheel that carries its libraries.

PACKAGE_SOURCES := $(wildcard bindings/python/peaktag/*.py) bindings/python/peaktag/py.typed
PACKAGE_DIR := $(BUILD)/python/peaktag
PRODUCTS += $(PACKAGE_SOURCES:bindings/%=$(BUILD)/%) $(PACKAGE_DIR)/native $(BUILD)/peaktag-arrays-bench.py

$(PACKAGE_DIR)/%: bindings/python/peaktag/%
	$(call say,COPY)
	install -D -m 644 $< $@

$(PACKAGE_DIR)/native:
	mkdir -p $@ && ln -sf -t $@ ../../../$(SONAME) ../../../peaktag

# What pip builds, into NATIVE. Compiling for every card takes long, so with none here it needs CUDA_ARCH.
FOR_A_CARD = $(and $(filter 1,$(CUDA)),$(or $(CARDS_HERE),$(filter-out file,$(origin CUDA_ARCH))))
NATIVE_PRODUCTS = $(addprefix $(BUILD)/,$(SONAME) peaktag $(if $(FOR_A_CARD),libpeaktag-cuda.so))

.PHONY: python-native wheel test-wheel
python-native:
	mk/require-headers '$(CC) $(CPPFLAGS) $(TOOL_FLAGS)'
	+$(MAKE) --no-print-directory $(NATIVE_PRODUCTS)
	install -D -s -t $(NATIVE) $(NATIVE_PRODUCTS)
	install -D -m 644 -t $(NATIVE)/peaktag-protocols conf/protocols/*.cfg

WHEEL_TOOLS := $(BUILD)/wheel-tools
$(WHEEL_TOOLS)/installed:
	$(call say,PIP)
	$(PYTHON) -m venv $(WHEEL_TOOLS) && $(WHEEL_TOOLS)/bin/pip install --quiet auditwheel patchelf
	@touch $@

# Radios and OpenGL need the system's own drivers, and CUDA's libraries are the user's to install.
wheel: $(WHEEL_TOOLS)/installed ## make a wheel in build/wheel that needs none of the system's packages
	rm -rf $(BUILD)/wheel $(WHEEL_TOOLS)/plain
	MAKEFLAGS= SOAPY=0 OPENGL=0 CUDA=$(CUDA) CUDA_ARCH='$(CUDA_ARCH)' \
	    $(WHEEL_TOOLS)/bin/pip wheel --quiet --no-deps -w $(WHEEL_TOOLS)/plain .
	PATH="$(abspath $(WHEEL_TOOLS))/bin:$$PATH" auditwheel repair --exclude 'libcufft.so*' -w $(BUILD)/wheel \
	    $(WHEEL_TOOLS)/plain/*.whl

test-wheel: wheel ## install with pip from the checkout, from git and from that wheel, and run each
	BUILD=$(BUILD) $(PYTHON) -m pytest -q tests/python/pip_installs.py
