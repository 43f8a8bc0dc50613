PREFIX ?= /usr/local
FLAG_PAGES := docs/cli.md docs/configuration.md
FILL = awk -v describe=$(BUILD)/describe -f packaging/fill.awk
INSTALLED := bin/holdfast share/man/man1/holdfast.1 share/bash-completion/completions/holdfast

.PHONY: install installables uninstall deb flag-tables test-package test-image

install: ## Install the program, its manual page and bash completion (PREFIX, DESTDIR)
	@tools/need-packages.sh build
	@$(MAKE) --no-print-directory -s -j$(JOBS) installables
	install -D -m 755 $(BUILD)/holdfast '$(DESTDIR)$(PREFIX)/$(word 1,$(INSTALLED))'
	install -D -m 644 $(BUILD)/holdfast.1 '$(DESTDIR)$(PREFIX)/$(word 2,$(INSTALLED))'
	install -D -m 644 $(BUILD)/completion.bash '$(DESTDIR)$(PREFIX)/$(word 3,$(INSTALLED))'

uninstall: ## Remove what `make install` installed
	rm -f $(INSTALLED:%='$(DESTDIR)$(PREFIX)/%')

deb: ## Build a Debian package in build/
	@tools/need-packages.sh build deb
	@packaging/build-deb.sh $(VERSION) $(BUILD)

flag-tables: $(BUILD)/describe ## Rewrite the tables of flags in docs/ from their declarations
	for page in $(FLAG_PAGES); do $(FILL) $$page >$(BUILD)/page && cp $(BUILD)/page $$page || exit; done

test-package: deb ## Check the Debian package, and an install from a git URL
	@tools/need-packages.sh test-package
	@packaging/test-package.sh $(VERSION) $(BUILD)

test-image: ## Build the Dockerfile and run the image, without a Docker engine (needs root)
	@tools/need-packages.sh test-image
	@packaging/test-image.sh

installables: $(BUILD)/holdfast $(BUILD)/holdfast.1 $(BUILD)/completion.bash

# tests/cli holds the docs and completion against the declarations.
$(BUILD)/tests/cli: | $(BUILD)/describe $(BUILD)/completion.bash

$(BUILD)/describe: $(BUILD)/packaging/describe.o $(BUILD)/libholdfast.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARY_LIBS)

$(BUILD)/holdfast.1 $(BUILD)/completion.bash: $(BUILD)/%: packaging/% $(BUILD)/describe packaging/fill.awk
	$(FILL) $< >$@
	sed -i 's/@VERSION@/$(VERSION)/' $@

-include $(BUILD)/packaging/describe.d
