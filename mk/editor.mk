# How each file is compiled, for editors and clangd. It comes from a dry run, so nothing is built.

compile_commands.json: FORCE ## write the compilation database, for editors
	$(call say,WRITE)
	commands=$$($(MAKE) --dry-run --always-make test-programs) && \
	    printf '%s\n' "$$commands" | $(PYTHON) mk/compile_commands.py > $@
