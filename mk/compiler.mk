# The tree compiler's part in the build: the live walker, and the shipped model's tables.

GENERATE_LIVE := $(BUILD)/compiler/tool/generate_live
SHIPPED_TREES := $(wildcard models/default/trees.json)
LIVE_HEADERS := $(BUILD)/gen/live_forest.h $(if $(SHIPPED_TREES),$(BUILD)/gen/shipped_forest.h)
GENERATED += $(LIVE_HEADERS)

$(GENERATE_LIVE): $(GENERATE_LIVE).o $(EARLY_OBJECTS)
	@echo "  LINK  $@"
	@$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/gen/live_forest.h: $(GENERATE_LIVE)
	@mkdir -p $(@D)
	@$< >$@

$(BUILD)/gen/shipped_forest.h: $(GENERATE_LIVE) $(SHIPPED_TREES)
	@mkdir -p $(@D)
	@$^ >$@

$(patsubst %.c,$(BUILD)/%.o,$(wildcard bpf/*.bpf.c tests/*/*.bpf.c)): | $(LIVE_HEADERS)

$(BUILD)/compiler/emit.o: compiler/template.h.in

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
