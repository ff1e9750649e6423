# The benchmark of `replay`: its peer, and the tool that makes its input.

BENCH_PACKAGES += nfdump time
MAKE_MIX := $(BUILD)/tests/bench/make_mix
BENCH_TOOLS += $(MAKE_MIX)

$(MAKE_MIX): $(MAKE_MIX).o $(LIBRARY)
	@echo "  LINK  $@"
	@$(LINK) -o $@ $^ $(LIBS)
