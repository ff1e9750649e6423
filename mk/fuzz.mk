# `make fuzz` runs each tests/fuzz/fuzz_NAME.c under libFuzzer, ASan and UBSan, from the seeds in
# tests/fuzz/seeds/NAME. FUZZERS= picks some by NAME; FUZZ_SECONDS= is the time for each.
# `make sanitize` runs the unit tests, or TESTS=, under ASan and UBSan. Both use one build folder.

FUZZERS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 5
FUZZ_SEED ?= 1
SANITIZER_PACKAGES := libclang-rt-dev

SANITIZED := $(BUILD)/sanitized
SANITIZER_FLAGS := -O1 -g -fno-omit-frame-pointer -fno-sanitize-recover=all \
	-fsanitize=address,undefined,fuzzer-no-link
# The warnings are tuned for gcc, and the ordinary build enforces them.
sanitized_make = $(submake) -s BUILD=$(SANITIZED) CC='$(CLANG)' \
	CFLAGS='$(SANITIZER_FLAGS)' WARNINGS=-w
FUZZ_BINARIES := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))

.PHONY: fuzz sanitize

fuzz:
	@$(need) $(BUILD_PACKAGES) $(TEST_PACKAGES) $(SANITIZER_PACKAGES)
	@$(sanitized_make) $(FUZZERS:%=$(SANITIZED)/tests/fuzz/fuzz_%)
	@tests/fuzz/run.sh $(SANITIZED)/tests/fuzz $(FUZZ_SECONDS) $(FUZZ_SEED) $(FUZZERS)

sanitize:
	@$(need) $(BUILD_PACKAGES) $(TEST_PACKAGES) $(SANITIZER_PACKAGES)
	@$(sanitized_make) test TESTS='$(patsubst $(BUILD)/%,$(SANITIZED)/%,$(strip \
		$(if $(filter file,$(origin TESTS)),$(filter $(BUILD)/tests/unit/%,$(TESTS)),$(TESTS))))'

.SECONDEXPANSION:
$(FUZZ_BINARIES:=.o): | $$(GENERATED)

$(FUZZ_BINARIES): %: %.o $(BUILD)/tests/libsupport.a $(LIBRARY)
	@echo "  LINK  $@"
	@$(LINK) -fsanitize=fuzzer -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LIBS) -lcmocka
