# Labelled tables: readers, methods, and the reproduction of the papers.

BUILD_PACKAGES += libarchive-dev libcsv-dev libsvm-dev libunistring-dev
TEST_PACKAGES += xz-utils
BENCH_PACKAGES += time
LIBS += -larchive -lcsv -lsvm -lunistring

$(BUILD)/userspace/methods/machine.o: CPPFLAGS += -fopenmp-simd

# `make papers` reruns the experiments of docs/papers.md, and resumes where it was stopped.
# `make papers-small` runs each on a few rows.
.PHONY: papers papers-small

papers papers-small: all
	@$(need) jq xz-utils
	@DATA=$(abspath $(DATA)) CORPUS=$(abspath $(CORPUS)) SIAMGATE=$(abspath $(PROGRAM)) \
		tests/papers/run.sh $(BUILD)/$@ $(if $(filter papers-small,$@),small)
