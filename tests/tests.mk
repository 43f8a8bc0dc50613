# Each tests/FOLDER with a test_*.c is one program, $(BUILD)/tests/FOLDER, run from the root.

TEST_FOLDERS := $(filter-out support fuzz,$(notdir $(patsubst %/,%,$(sort $(dir $(wildcard tests/*/test_*.c))))))
# make test TESTS=api runs one program; CK_RUN_SUITE and CK_RUN_CASE select within it.
TESTS ?= $(TEST_FOLDERS)
TEST_PACKAGES = build test $(notdir $(wildcard $(TESTS:%=tools/packages/test-%)))
TEST_LIBS = $(shell pkg-config --libs check) -pthread
test_objects = $(patsubst tests/%.c,$(BUILD)/test-objects/%.o,$(wildcard tests/$(1)/*.c))

.PHONY: test test-programs

test: ## Install missing packages, build, and run the tests (TESTS=api picks one folder)
	@tools/need-packages.sh $(TEST_PACKAGES)
	@$(MAKE) --no-print-directory -s -j$(JOBS) test-programs
	@HOLDFAST_BIN=$(BUILD)/holdfast tests/run.sh $(TESTS:%=$(BUILD)/tests/%)

test-programs: $(BUILD)/holdfast $(TESTS:%=$(BUILD)/tests/%)

$(BUILD)/test-objects/%.o: tests/%.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

define test_program
$(BUILD)/tests/$(1): $(call test_objects,$(1)) $(call test_objects,support) $(BUILD)/libholdfast.a
	@mkdir -p $$(@D)
	$$(CC) $$(CFLAGS) $$(LDFLAGS) -o $$@ $$^ $$(LIBRARY_LIBS) $$(TEST_LIBS)
endef
$(foreach folder,$(TEST_FOLDERS),$(eval $(call test_program,$(folder))))

-include $(wildcard $(BUILD)/test-objects/*/*.d)
