# The demo, the lab's measurements, and the VM that runs the lab on Debian's kernels.

KERNELS ?= 6.1 6.12
FORGE := $(BUILD)/vm/tools/forge
LAB_PACKAGES += jq
LAB_ENVIRONMENT = BUILD=$(abspath $(BUILD)) DATA=$(abspath $(DATA))

.PHONY: demo

# Whoever builds the program for the lab needs the sender too.
program: $(FORGE)

$(FORGE): $(FORGE).o
	@echo "  LINK  $@"
	@$(LINK) -o $@ $^

demo:
	@$(need) $(BUILD_PACKAGES) $(LAB_PACKAGES)
	@$(submake) program
	@$(LAB_ENVIRONMENT) vm/demo.sh
