# `make test`: every test prints TAP, and tests/run.sh adds them up. TESTS= picks some.

TEST_PACKAGES += libcmocka-dev jq

TEST_BINARIES := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c tests/datapath/test_*.c))
TEST_SUPPORT := $(call objects,$(wildcard tests/support/*.c))
# Each C file in tests/tools is a small program that the shell tests call.
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
TESTS ?= $(TEST_BINARIES) $(wildcard tests/cli/test_*.sh tests/lab/test_*.sh)

.PHONY: test test-programs memcheck

test:
	@$(need) $(BUILD_PACKAGES) $(LAB_PACKAGES) $(TEST_PACKAGES)
	@$(submake) program $(TEST_TOOLS) $(filter $(BUILD)/%,$(TESTS))
	@BUILD=$(abspath $(BUILD)) DATA=$(abspath $(DATA)) tests/run.sh $(TESTS)

# Finds reads of memory that was never set, which the sanitizers do not. Valgrind rounds 64-bit
# integers to floats twice, which test_generated rejects, and test_gradients would take a minute.
memcheck:
	@$(need) valgrind
	@TEST_WRAPPER='valgrind -q --error-exitcode=9' $(MAKE) --no-print-directory test \
		TESTS='$(filter-out %/test_generated %/test_gradients,$(filter $(BUILD)/tests/unit/%,$(TESTS)))'

test-programs: program $(TEST_BINARIES) $(TEST_TOOLS)

.SECONDEXPANSION:
$(TEST_BINARIES:=.o) $(TEST_TOOLS:=.o) $(TEST_SUPPORT): | $$(GENERATED)

$(BUILD)/tests/libsupport.a: $(TEST_SUPPORT)
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) rcsT $@ $^

$(TEST_BINARIES) $(TEST_TOOLS): %: %.o $(BUILD)/tests/libsupport.a $(LIBRARY)
	@echo "  LINK  $@"
	@$(LINK) -o $@ $^ $(LIBS) -lcmocka
