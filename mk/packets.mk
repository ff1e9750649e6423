# `make bench BENCH=packets`: the feeder, xdp-filter, and a mix of the public captures.

BENCH_PACKAGES += xdp-tools
FEED_SKELETON := $(BUILD)/gen/tests/bench/feed.skel.h
LINT_GENERATED += $(FEED_SKELETON)
PUBLIC_LABELS := $(wildcard $(DATA)/captures/labels.tsv)
PACKET_MIX := $(BUILD)/bench/mix.pcap

$(BUILD)/tests/bench/feed.bpf.o: | $(BUILD)/gen/live_forest.h
$(BUILD)/tests/bench/feeder.o: $(FEED_SKELETON)
$(BUILD)/tests/bench/bench_packets: $(BUILD)/tests/bench/feeder.o | $(if $(PUBLIC_LABELS),$(PACKET_MIX))

$(PACKET_MIX): $(PUBLIC_LABELS) | $(BUILD)/tests/bench/make_mix
	@echo "  MIX   $@"
	@mkdir -p $(@D)
	@$(BUILD)/tests/bench/make_mix 2500000 $@ $$(awk 'NR > 1 { print "$(<D)/" $$1 }' $<)

# `make bench BENCH=wire`.
BENCH_PACKAGES += wrk
BENCH_TOOLS += $(BUILD)/tests/bench/empty.bpf.o
