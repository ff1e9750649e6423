# `make bench` runs each tests/bench/bench_NAME.c and bench_NAME.sh. BENCH= picks some by NAME.
#
# A C benchmark gets more objects or generated headers as plain prerequisites, and more libraries
# with `$(BUILD)/tests/bench/bench_NAME: LIBS += ...`.

BENCH_PACKAGES += jq
BENCH_BINARIES := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/bench_*.c))
BENCHMARKS := $(sort $(BENCH_BINARIES) $(wildcard tests/bench/bench_*.sh))
bench_named = $(or $(filter %/bench_$(1) %/bench_$(1).sh,$(BENCHMARKS)), \
	$(error there is no benchmark '$(1)'; see tests/bench/bench_*))
CHOSEN_BENCHMARKS = $(if $(BENCH),$(foreach name,$(BENCH),$(call bench_named,$(name))),$(BENCHMARKS))
REPORT_ROW := $(BUILD)/tests/bench/report_row
# Programs that shell benchmarks call.
BENCH_TOOLS += $(REPORT_ROW)

.PHONY: bench

bench:
	@$(need) $(BUILD_PACKAGES) $(LAB_PACKAGES) $(TEST_PACKAGES) $(BENCH_PACKAGES)
	@$(submake) -s program $(BENCH_TOOLS) $(filter $(BUILD)/%,$(CHOSEN_BENCHMARKS))
	@BUILD=$(abspath $(BUILD)) DATA=$(abspath $(DATA)) SIAMGATE=$(abspath $(PROGRAM)) \
		tests/bench/run.sh $(BUILD)/bench.json $(CHOSEN_BENCHMARKS)

.SECONDEXPANSION:
$(BENCH_BINARIES:=.o): | $$(GENERATED)

$(BENCH_BINARIES) $(REPORT_ROW): %: %.o $(BUILD)/tests/bench/harness.o \
		$(BUILD)/tests/libsupport.a $(LIBRARY)
	@echo "  LINK  $@"
	@$(LINK) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LIBS) -lcmocka
