# The benchmarks. docs/performance.md describes them; ARGS=--help lists their options.

BENCH_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard bench/load/*.c))
BENCH_LOAD := $(BUILD)/bench/holdfast-load
BENCH_ENVIRONMENT := HOLDFAST_BUILD=$(abspath $(BUILD))

.PHONY: bench bench-wide bench-programs test-bench typecheck-bench

bench: bench-programs ## Compare with Webdis, etcd, Consul and Express (RECORD=1 updates the docs)
	@$(BENCH_ENVIRONMENT) python3 bench/compare.py $(if $(RECORD),--record) $(ARGS)

bench-wide: bench-programs ## Time every call and topology, large inputs and overload
	@$(BENCH_ENVIRONMENT) python3 bench/survey.py $(if $(RECORD),--record) $(ARGS)

bench-programs:
	@tools/need-packages.sh build bench
	@$(MAKE) --no-print-directory -s -j$(JOBS) all $(BENCH_LOAD)

test-bench: ## Show that the load generator catches a server that breaks the rules
	@tools/need-packages.sh build bench-check
	@$(MAKE) --no-print-directory -s -j$(JOBS) $(BENCH_LOAD)
	$(BENCH_ENVIRONMENT) python3 -m unittest discover -s bench

typecheck-bench:
	@tools/need-packages.sh bench-check
	mypy --strict --cache-dir $(BUILD)/mypy-bench $(filter-out bench/test_%,$(wildcard bench/*.py))

$(BENCH_LOAD): $(BENCH_OBJECTS) $(addprefix $(BUILD)/base/,buffer.o clock.o memory.o slice.o)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARY_LIBS)

-include $(BENCH_OBJECTS:.o=.d)
