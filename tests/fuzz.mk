# Each tests/fuzz/NAME.c is a libFuzzer target, and tests/fuzz/seeds/NAME holds its first inputs.

FUZZERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
# Unlike gcc, clang warns of table rows that mix named and unnamed fields.
FUZZ_CFLAGS = -O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link -Wno-missing-field-initializers

.PHONY: fuzz

fuzz: ## Fuzz each parser briefly (FUZZ_SECONDS=600 for longer, FUZZERS=url picks one)
	@tools/need-packages.sh build fuzz
	@$(MAKE) --no-print-directory -s -j$(JOBS) BUILD=build-fuzz CC=clang CFLAGS='$(FUZZ_CFLAGS)' \
		$(FUZZERS:%=build-fuzz/fuzz/%)
	@tests/fuzz/run.sh $(FUZZERS:%=build-fuzz/fuzz/%)

$(BUILD)/fuzz/%: tests/fuzz/%.c tests/fuzz/fuzz.h $(BUILD)/libholdfast.a
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $< $(BUILD)/libholdfast.a \
		$(LIBRARY_LIBS)

# Its routes are copies, which the metrics have no place for.
$(BUILD)/fuzz/router: private LDFLAGS += -Wl,--wrap=metrics_count_request
