# Each tests/FOLDER with a test_*.c is one program, $(BUILD)/tests/FOLDER, run from the root.

TEST_FOLDERS := $(filter-out support fuzz,$(notdir $(patsubst %/,%,$(sort $(dir $(wildcard tests/*/test_*.c))))))
# make test TESTS=api runs one program; CK_RUN_SUITE and CK_RUN_CASE select within it.
TESTS ?= $(TEST_FOLDERS)
TEST_PACKAGES = build test $(notdir $(wildcard $(TESTS:%=tools/packages/test-%)))
TEST_LIBS = $(shell pkg-config --libs check) -pthread
test_objects = $(patsubst tests/%.c,$(BUILD)/test-objects/%.o,$(wildcard tests/$(1)/*.c))

TOPOLOGIES ?= replicas sentinel cluster redlock single-tls replicas-tls sentinel-tls cluster-tls redlock-tls
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
RUN_TESTS = HOLDFAST_BIN=$(BUILD)/holdfast tests/run.sh

.PHONY: test test-build test-programs test-topologies test-matrix sanitize coverage

test: test-build ## Install missing packages, build, and run the tests (TESTS=api picks one folder)
	@$(RUN_TESTS) $(TESTS:%=$(BUILD)/tests/%)

test-topologies: ## Run the API tests on each kind of Redis deployment (TOPOLOGIES=cluster picks one)
	@$(MAKE) --no-print-directory test-build TESTS=api
	@$(RUN_TESTS) $(TOPOLOGIES:%=$(BUILD)/tests/api@%)

test-matrix: ## Run the tests on other versions of Redis, Valkey and the libraries (needs micromamba)
	@tests/matrix.sh $(BUILD) $(MATRIX)

sanitize: ## Run the tests under AddressSanitizer and UBSan
	@$(MAKE) --no-print-directory test BUILD=build-sanitize CFLAGS='-O1 -g $(SANITIZERS)'

coverage: ## Run the tests, and report the lines of C that they reach
	@tools/need-packages.sh coverage
	@mkdir -p build-coverage && find build-coverage -name '*.gcda' -delete
	@$(MAKE) --no-print-directory test test-topologies BUILD=build-coverage CFLAGS='-O0 -g --coverage'
	@gcovr --root . --exclude 'tests/' --exclude 'build' --txt - --print-summary \
		--html-details build-coverage/coverage.html build-coverage

test-build:
	@tools/need-packages.sh $(TEST_PACKAGES)
	@$(MAKE) --no-print-directory -s -j$(JOBS) test-programs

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
