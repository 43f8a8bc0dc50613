# The examples, the dashboard, the docs' commands and third-party clients, against the real program.

# make test-clients CLIENTS=dashboard runs tests/clients/dashboard.test.js alone.
CLIENTS ?= $(patsubst tests/clients/%.test.js,%,$(wildcard tests/clients/*.test.js))
NODE_MODULES := $(addsuffix /node_modules/.package-lock.json,tests/clients examples/express)
CHECK_JS := tests/clients/node_modules/.bin/tsc --allowJs --checkJs --strict --noEmit \
	--noUnusedLocals --skipLibCheck --target es2022

.PHONY: test-clients typecheck

test-clients: $(NODE_MODULES) ## Run the examples, the docs' commands and the dashboard's tests
	@tools/need-packages.sh build clients
	@$(MAKE) --no-print-directory -s -j$(JOBS) all
	@HOLDFAST_BIN=$(abspath $(BUILD)/holdfast) tests/clients/run.sh $(CLIENTS)

typecheck: $(NODE_MODULES) ## Check the types of the examples and the dashboard
	@tools/need-packages.sh typecheck
	mypy --strict --cache-dir $(BUILD)/mypy $(wildcard examples/*/*.py)
	$(CHECK_JS) --module nodenext examples/express/*.js
	$(CHECK_JS) --module es2022 --moduleResolution bundler routes/ui/*.js

$(NODE_MODULES): %/node_modules/.package-lock.json: %/package-lock.json
	@node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)' || \
		{ echo "This needs Node.js 20 or later, with npm." >&2; exit 1; }
	cd $* && npm ci --ignore-scripts --no-audit --no-fund
