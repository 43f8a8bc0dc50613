# `make help` lists the targets. Each folder that adds some has its own .mk file.

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
# CI sets WERROR=-Werror. A newer compiler's new warning must not stop a user's build.
WERROR ?=
JOBS := $(shell nproc 2>/dev/null || echo 2)

# Loading libraries is half the time of a short `holdfast run`. The loader searches them in this
# order, so those that the others need most come first.
LIBRARIES := libcrypto libssl libcurl libmicrohttpd libevent jansson hiredis
# Expanded on first use, because `make run` may have to install pkg-config first.
LIBRARY_CFLAGS = $(eval LIBRARY_CFLAGS := $$(patsubst -I%,-isystem %,\
	$$(shell pkg-config --cflags $(LIBRARIES))))$(LIBRARY_CFLAGS)
LIBRARY_LIBS = -lc $(shell pkg-config --libs $(LIBRARIES))
COMPILE_FLAGS = -std=c11 -D_GNU_SOURCE -DHOLDFAST_VERSION='"$(VERSION)"' -I. $(LIBRARY_CFLAGS) \
	-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes $(WERROR) $(CPPFLAGS)

SOURCES := $(wildcard base/*.c store/*.c store/*/*.c routes/*.c service/*.c cli/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/assets.o
SCRIPTS := $(patsubst store/%,$(BUILD)/%,$(wildcard store/scripts/*.lua))
ASSETS := $(SCRIPTS) $(wildcard openapi.yaml routes/ui/*)

.PHONY: all run help clean
.DELETE_ON_ERROR:

all: $(BUILD)/holdfast ## Build build/holdfast

run: ## Install missing packages, build, and serve (flags go in ARGS)
	@tools/need-packages.sh build
	@$(MAKE) --no-print-directory -s -j$(JOBS) all
	exec $(BUILD)/holdfast serve $(ARGS)

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

clean: ## Remove what was built
	rm -rf build build-*

$(BUILD)/holdfast: $(BUILD)/cli/main.o $(BUILD)/libholdfast.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARY_LIBS)

$(BUILD)/libholdfast.a: $(filter-out $(BUILD)/cli/main.o,$(OBJECTS))
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/scripts/%.lua: store/scripts/%.lua $(wildcard store/scripts/include/*.lua) tools/bundle-lua.awk
	@mkdir -p $(@D)
	awk -f tools/bundle-lua.awk $< >$@

$(BUILD)/assets.c: $(ASSETS) tools/embed.sh store/scripts
	@mkdir -p $(@D)
	tools/embed.sh $(ASSETS) >$@

$(BUILD)/assets.o: $(BUILD)/assets.c base/asset.h
	$(CC) $(COMPILE_FLAGS) $(CFLAGS) -c -o $@ $<

include $(wildcard */*.mk)
-include $(OBJECTS:.o=.d)
