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
