# The tree compiler's part in the build: the live walker, and the shipped model's tables.

GENERATE_LIVE := $(BUILD)/compiler/tool/generate_live
SHIPPED_TREES := $(wildcard models/default/trees.json)
LIVE_HEADERS := $(BUILD)/gen/live_forest.h $(if $(SHIPPED_TREES),$(BUILD)/gen/shipped_forest.h)
GENERATED += $(LIVE_HEADERS)
NESTED_IFS := $(BUILD)/tests/bench/nested_ifs

$(GENERATE_LIVE) $(NESTED_IFS): %: %.o $(EARLY_OBJECTS)
	@echo "  LINK  $@"
	@$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/gen/live_forest.h: $(GENERATE_LIVE)
	@mkdir -p $(@D)
	@$< >$@

$(BUILD)/gen/shipped_forest.h: $(GENERATE_LIVE) $(SHIPPED_TREES)
	@mkdir -p $(@D)
	@$^ >$@

$(patsubst %.c,$(BUILD)/%.o,$(wildcard bpf/*.bpf.c tests/*/*.bpf.c)): | $(LIVE_HEADERS)

$(BUILD)/compiler/emit.o: $(wildcard compiler/template/*)

# `make compiler-check`: random and large models against XGBoost itself. Too slow for `make test`.
XGBOOST_CASE := $(BUILD)/tests/tools/xgboost_case
$(XGBOOST_CASE): LIBS += -lxgboost

.PHONY: compiler-programs compiler-check compiler-fixtures

compiler-programs:
	@$(need) $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@$(submake) program $(XGBOOST_CASE)

compiler-check: compiler-programs
	@BUILD=$(abspath $(BUILD)) TEST_TIMEOUT=900 tests/run.sh $(wildcard tests/compiler/check_*.sh)

compiler-fixtures: compiler-programs
	@BUILD=$(abspath $(BUILD)) tests/compiler/make_fixtures.sh

LINT_GENERATED += $(BUILD)/gen/sample_model.h
$(BUILD)/tests/unit/test_generated.o: $(BUILD)/gen/sample_model.h
$(BUILD)/gen/sample_model.h: $(PROGRAM) tests/compiler/fixtures/3.4.2-dart.json
	@$< compile $(word 2,$^) -o $@ >/dev/null

# `make bench BENCH=scoring`: one trained model, in each of the forms that are compared.
SCORING_MODEL := $(BUILD)/gen/scoring_model.json
SCORING_HEADERS := $(BUILD)/gen/scoring_nested.h $(BUILD)/gen/scoring_compiled.h
LINT_GENERATED += $(BUILD)/gen/tests/bench/scoring.skel.h

$(SCORING_MODEL): | $(XGBOOST_CASE)
	@OMP_NUM_THREADS=1 $(XGBOOST_CASE) $@ - probes=0 features=16 counters=1000 samples=20000 \
		objective=binary:logistic tree_method=hist rounds=100 max_depth=6 eta=0.1

$(BUILD)/gen/scoring_nested.h: $(SCORING_MODEL) $(NESTED_IFS)
	@$(NESTED_IFS) $< >$@

$(BUILD)/gen/scoring_compiled.h: $(SCORING_MODEL) $(PROGRAM)
	@$(PROGRAM) compile $< -o $@ >/dev/null

$(BUILD)/tests/bench/scoring.bpf.o: $(SCORING_HEADERS)
$(BUILD)/tests/bench/bench_scoring.o: $(BUILD)/gen/tests/bench/scoring.skel.h
