# Any NAME.bpf.c becomes an object, and a libbpf skeleton at $(BUILD)/gen/PATH/NAME.skel.h.

BUILD_PACKAGES += clang llvm bpftool libbpf-dev libxdp-dev linux-libc-dev
LIBS += -lxdp -lbpf

BPFTOOL ?= /usr/sbin/bpftool
# v3 has the atomic operations and 32-bit jumps that the data path uses (Linux 5.12).
BPF_FLAGS = -target bpf -mcpu=v3 -std=gnu11 $(INCLUDES) \
	-idirafter /usr/include/$(shell $(CC) -print-multiarch)

$(BUILD)/%.bpf.o: %.bpf.c
	@echo "  BPF   $<"
	@mkdir -p $(@D)
	@$(CLANG) $(BPF_FLAGS) -O2 -g -fdebug-prefix-map=$(CURDIR)=. -Wall -Wextra -Werror -MD -MP \
		-c -o $@ $<
	@llvm-strip -g $@

$(BUILD)/gen/%.skel.h: $(BUILD)/%.bpf.o
	@mkdir -p $(@D)
	@$(BPFTOOL) gen skeleton $< name $(notdir $*)_bpf >$@
