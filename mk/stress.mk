# `make stress`: kills, faults, ten million forged flows, input past the limits, and a soak of twenty
# minutes. `make stress-short` is the same on a small scale. STRESS= picks some. See docs/security.md.

STRESS ?= tests/lab/test_reload.sh tests/lab/test_attach.sh \
	$(addprefix tests/stress/,faults.sh files.sh pressure.sh soak.sh)
STRESS_PACKAGES := libfaketime strace xz-utils zstd

.PHONY: stress stress-short

stress: SCALE := CRASHES=50 REBOOTS=20 FORGED_FLOWS=10000000 SOAK_SECONDS=1200 LAB_LIFETIME=1800 \
	TEST_TIMEOUT=1800
stress-short: SCALE := REBOOTS=3 FORGED_FLOWS=1000000 TABLES=small SOAK_SECONDS=20
# `make test` runs the others at this scale.
stress-short: STRESS := $(filter tests/stress/%,$(STRESS))

stress stress-short:
	@$(need) $(BUILD_PACKAGES) $(LAB_PACKAGES) $(TEST_PACKAGES) $(STRESS_PACKAGES)
	@$(submake) program $(TEST_TOOLS)
	@$(SCALE) BUILD=$(abspath $(BUILD)) tests/run.sh $(STRESS)
