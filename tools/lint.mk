# Linters, over the files that git tracks or would track.

tracked = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))
C_FILES = $(call tracked,'*.c' '*.h')
SHELL_FILES = $(shell grep -lIE '^\#( shellcheck shell=|!.*[/ ](ba)?sh$$)' $(call tracked,':!*.md'))
# make lint-tidy TIDY_FILES='routes/*.c' checks some; all take minutes.
TIDY_FILES ?= $(filter %.c,$(C_FILES))
REDOCLY := REDOCLY_TELEMETRY=off REDOCLY_SUPPRESS_UPDATE_NOTICE=true npx --yes @redocly/cli@2.83.0

.PHONY: lint lint-format lint-shell lint-openapi lint-tidy format

lint: ## Run clang-format, shellcheck, redocly and clang-tidy
	@tools/need-packages.sh build test lint
	@$(MAKE) --no-print-directory -k lint-format lint-shell lint-openapi lint-tidy

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-shell:
	@shellcheck --external-sources $(SHELL_FILES)

lint-openapi:
	@$(REDOCLY) lint --extends recommended-strict --format stylish openapi.yaml

lint-tidy:
	@printf '%s\n' $(TIDY_FILES) | xargs -P $(JOBS) -I {} clang-tidy --quiet {} -- \
		$(COMPILE_FLAGS) -fno-caret-diagnostics

format: ## Format all C files
	@tools/need-packages.sh lint
	@clang-format -i $(C_FILES)
