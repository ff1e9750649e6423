# The demo, the lab's measurements, and the VM that runs the lab on Debian's kernels. See docs/vm.md.

KERNELS ?= 6.1 6.12
LAB_PACKAGES += jq
TEST_PACKAGES += socat dnsmasq-base bind9-dnsutils
VM_PACKAGES := xdp-tools ppp pppoe wireguard-tools
FIGURE_PACKAGES := fail2ban busybox ngtcp2-client ngtcp2-server
LAB_ENVIRONMENT = BUILD=$(abspath $(BUILD)) DATA=$(abspath $(DATA))
EMIT := $(BUILD)/vm/corpus/emit

VM_TESTS ?= $(filter $(BUILD)/tests/datapath/%,$(TEST_BINARIES)) $(BUILD)/tests/unit/test_log \
	$(wildcard tests/vm/test_*.sh) tests/lab/test_rules.sh tests/lab/test_attach.sh \
	tests/compiler/check_large.sh

.PHONY: demo vm vm-test lab-figures

# The demo and the lab's tests send their raw packets with it.
program: $(EMIT)

demo:
	@$(need) $(BUILD_PACKAGES) $(LAB_PACKAGES)
	@$(submake) program
	@$(LAB_ENVIRONMENT) vm/demo.sh

vm:
	@$(need) $(BUILD_PACKAGES) $(LAB_PACKAGES)
	@$(submake) program
	@$(LAB_ENVIRONMENT) LAB_PATIENCE=120 \
		vm/run.sh --interactive $(firstword $(KERNELS)) vm/shell.sh

vm-test:
	@$(need) $(BUILD_PACKAGES) $(LAB_PACKAGES) $(TEST_PACKAGES) $(VM_PACKAGES)
	@$(submake) program $(TEST_TOOLS) $(filter $(BUILD)/%,$(VM_TESTS))
	@$(LAB_ENVIRONMENT) tests/compiler/check_large.sh prepare
	@$(LAB_ENVIRONMENT) vm/test.sh '$(KERNELS)' $(VM_TESTS)

lab-figures:
	@$(need) $(BUILD_PACKAGES) $(LAB_PACKAGES) $(TEST_PACKAGES) $(FIGURE_PACKAGES)
	@$(submake) program
	@$(LAB_ENVIRONMENT) tests/lab/figures.sh $(FIGURES)
