# `make lint` checks all code, or only FILES=. `make format` rewrites it.

FILES ?= $(wildcard $(shell git ls-files -co --exclude-standard '*.[ch]' '*.sh' .ci/run 2>/dev/null))
BPF_TIDY := $(addprefix tidy/,$(filter %.bpf.c,$(FILES)))
HOST_TIDY := $(addprefix tidy/,$(filter-out %.bpf.c,$(filter %.c,$(FILES))))
# Generated headers that only tests and benchmarks include.
LINT_GENERATED ?=

.PHONY: lint format $(BPF_TIDY) $(HOST_TIDY)

lint:
	@$(need) $(BUILD_PACKAGES) $(TEST_PACKAGES) clang-format clang-tidy shellcheck
	@echo $(filter %.c %.h,$(FILES)) | xargs -r clang-format --dry-run --Werror
	@echo $(filter-out %.c %.h,$(FILES)) | xargs -r shellcheck -x
	@$(submake) -k -s tidy

.PHONY: tidy
tidy: $(BPF_TIDY) $(HOST_TIDY)

.SECONDEXPANSION:
$(HOST_TIDY): tidy/%: | $$(GENERATED) $$(LINT_GENERATED)
	@clang-tidy --quiet $* -- -std=gnu11 $(INCLUDES) $(DEFINES) -fno-caret-diagnostics

$(BPF_TIDY): tidy/%: | $$(GENERATED) $$(LINT_GENERATED)
	@clang-tidy --quiet $* -- $(BPF_FLAGS) -fno-caret-diagnostics

format:
	@echo $(filter %.c %.h,$(FILES)) | xargs -r clang-format -i
