# The data path's skeleton, which the program embeds.

GENERATED += $(BUILD)/gen/bpf/siamgate.skel.h

$(BUILD)/bpf/siamgate.bpf.o: | $(BUILD)/gen/live_forest.h

$(BUILD)/userspace/cascade/shipped.o: $(wildcard models/default/*)
