# Gateways that share their blocks over NATS. See docs/fleet.md.

# The library is loaded on first use, so it is not among LIBS.
BUILD_PACKAGES += libnats-dev
FLEET_PACKAGES := nats-server openssl
TEST_PACKAGES += $(FLEET_PACKAGES)
FLEET_TESTS ?= $(wildcard tests/fleet/test_*.sh)
GATEWAYS ?= 1000

.PHONY: fleet-programs fleet-demo fleet-test fleet-sizing

fleet-programs:
	@$(need) $(BUILD_PACKAGES) $(LAB_PACKAGES) $(TEST_PACKAGES)
	@$(submake) program $(TEST_TOOLS)

fleet-demo: fleet-programs
	@$(LAB_ENVIRONMENT) vm/fleet-demo.sh

fleet-test: fleet-programs
	@$(LAB_ENVIRONMENT) tests/run.sh $(FLEET_TESTS)

fleet-sizing: fleet-programs
	@$(LAB_ENVIRONMENT) tests/fleet/sizing.sh $(GATEWAYS)
