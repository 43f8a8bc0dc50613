# The history checker and the time to recover. `make test` runs the rest of tests/faults.

FAULT_TOPOLOGIES ?= single replicas sentinel cluster redlock
soak = HOLDFAST_BIN=$(BUILD)/holdfast tests/faults/soak.sh $(BUILD)/tests/faults $(1) $(FAULT_TOPOLOGIES)

.PHONY: test-faults soak recovery-times faults-build check-topology-examples

# Fourteen faults give each kind its turn on every topology.
test-faults: faults-build check-topology-examples ## Check histories under a short schedule of faults, on each topology
	@$(call soak,$(or $(SEED),1) 14 10000)

soak: faults-build ## The same for 1,000,000 operations and 200 faults (SEED=N repeats a schedule)
	@$(call soak,$(or $(SEED),$$(date +%s)) 40 200000)

recovery-times: faults-build ## Measure the time from Redis's return to the first grant
	@HOLDFAST_TEST_MEASURE=1 CK_RUN_SUITE=recovery_times $(RUN_TESTS) $(BUILD)/tests/faults

check-topology-examples:
	@compose=$$(tools/need-compose.sh) && for example in sentinel cluster redlock; do \
		"$$compose" --file examples/$$example/docker-compose.yml config --quiet || exit; \
	done

faults-build:
	@$(MAKE) --no-print-directory test-build TESTS=faults
