# Installing, in three parts that are also the three Debian packages.

PREFIX ?= /usr/local
ROOT = $(DESTDIR)$(PREFIX)
# Where Debian's Python looks, under /usr and under /usr/local.
PYTHON_DIR ?= lib/python$(if $(filter /usr,$(PREFIX)),3,$(call python_says,get_python_version()))/dist-packages
comma := ,
SYSTEM_PREFIX = $(filter /usr /usr/local,$(PREFIX))
REFRESH_LOADER = $(if $(DESTDIR),,$(if $(SYSTEM_PREFIX),-ldconfig))

.PHONY: install install-core install-cuda install-gnuradio uninstall deb
install: install-core install-cuda install-gnuradio ## install under PREFIX (/usr/local), and DESTDIR if set
	@echo "installed under $(ROOT)"
	$(REFRESH_LOADER)

install-core: all
	install -D -t "$(ROOT)/bin" $(BUILD)/peaktag
	install -D -m 644 -t "$(ROOT)/lib" $(BUILD)/$(SONAME) $(BUILD)/peaktag-peer-bench.py \
	    $(BUILD)/peaktag-april-bench.py $(BUILD)/peaktag-arrays-bench.py
	ln -sf $(SONAME) "$(ROOT)/lib/libpeaktag.so"
	install -D -m 644 -t "$(ROOT)/include/peaktag" include/peaktag/*.h
	sed 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|' packaging/peaktag.pc.in | \
	    sed 's|@RPATH@|$(if $(SYSTEM_PREFIX),,-Xlinker -rpath=$${libdir} )|' | \
	    install -D -m 644 /dev/stdin "$(ROOT)/lib/pkgconfig/peaktag.pc"
	install -D -m 644 -t "$(ROOT)/lib/cmake/peaktag" packaging/peaktag-config.cmake
	sed 's|@VERSION@|$(VERSION)|' packaging/peaktag-config-version.cmake.in | \
	    install -m 644 /dev/stdin "$(ROOT)/lib/cmake/peaktag/peaktag-config-version.cmake"
	install -D -m 644 -t "$(ROOT)/$(PYTHON_DIR)/peaktag" $(PACKAGE_SOURCES)
	mkdir -p "$(ROOT)/$(PYTHON_DIR)/peaktag/native"
	ln -sfr -t "$(ROOT)/$(PYTHON_DIR)/peaktag/native" "$(ROOT)/lib/$(SONAME)" "$(ROOT)/bin/peaktag"
	install -D -m 644 -t "$(ROOT)/share/man/man1" packaging/peaktag.1
	install -D -m 644 packaging/peaktag.bash "$(ROOT)/share/bash-completion/completions/peaktag"
	install -D -m 644 -t "$(ROOT)/share/peaktag/conf" conf/*.cfg
	install -D -m 644 -t "$(ROOT)/share/peaktag/conf/protocols" conf/protocols/*.cfg
	ln -sfnr "$(ROOT)/share/peaktag/conf/protocols" "$(ROOT)/lib/peaktag-protocols"
	install -D -m 644 -t "$(ROOT)/share/peaktag/flowgraphs" flowgraphs/*.*
	install -D -m 644 -t "$(ROOT)/share/peaktag/flowgraphs/stages" flowgraphs/stages/*
	install -D -m 644 -t "$(ROOT)/share/doc/peaktag" README.md CHANGELOG.md CONTRIBUTING.md LICENSE
	install -D -m 644 -t "$(ROOT)/share/doc/peaktag/docs" docs/*.md
	install -D -m 644 -t "$(ROOT)/share/doc/peaktag/docs/figures" docs/figures/*.png docs/figures/packets.py

install-cuda: all
ifeq ($(CUDA),1)
	install -D -m 644 -t "$(ROOT)/lib" $(BUILD)/libpeaktag-cuda.so $(BUILD)/libpeaktag-baselines.so
	install -D -m 644 -t "$(ROOT)/lib/peaktag-stages" $(STAGES)
endif

install-gnuradio: all
ifeq ($(GNURADIO),1)
	install -D -m 644 -t "$(ROOT)/$(PYTHON_DIR)/gnuradio/peaktag" $(MODULE) $(MODULE_DIR)/*.py
	install -D -m 644 -t "$(ROOT)/share/gnuradio/grc/blocks" plugin/gnuradio/grc/*.yml
	install -D -m 644 -t "$(ROOT)/lib" $(BUILD)/peaktag-flowgraph-bench.py
endif

uninstall: ## remove what install put there
	cd "$(ROOT)" && rm -rf bin/peaktag lib/libpeaktag.so* lib/libpeaktag-*.so lib/peaktag-*-bench.py \
	    lib/peaktag-stages lib/peaktag-protocols include/peaktag lib/pkgconfig/peaktag.pc share/man/man1/peaktag.1 share/peaktag share/doc/peaktag \
	    share/bash-completion/completions/peaktag share/gnuradio/grc/blocks/peaktag_*.block.yml \
	    $(PYTHON_DIR)/gnuradio/peaktag $(PYTHON_DIR)/peaktag lib/cmake/peaktag
	$(REFRESH_LOADER)

STAGE = $(abspath $(BUILD))/deb
stage = $(MAKE) --no-print-directory install-$(1) PREFIX=/usr DESTDIR=$(STAGE)/$(2) CUDA_ARCH='$(CUDA_ARCH)'
pack = packaging/make-deb $(STAGE)/$(1) $(VERSION) "$(2)" "$(3)"

deb: all ## make Debian packages in build/
	rm -rf $(STAGE)
	+$(call stage,core,peaktag)
	$(call pack,peaktag,correlator for IQ streams: library and command,)
ifeq ($(CUDA),1)
	+$(call stage,cuda,peaktag-cuda)
	$(call pack,peaktag-cuda,correlator for IQ streams: CUDA back end,peaktag (= $(VERSION)))
endif
ifeq ($(GNURADIO),1)
	+$(call stage,gnuradio,gr-peaktag)
	$(call pack,gr-peaktag,correlator for IQ streams: GNU Radio blocks,peaktag (= $(VERSION))$(comma) gnuradio)
endif
