# Labelled tables: readers, methods, and the reproduction of the papers.

BUILD_PACKAGES += libarchive-dev libcsv-dev libsvm-dev
LIBS += -larchive -lcsv -lsvm

$(BUILD)/userspace/methods/machine.o: CPPFLAGS += -fopenmp-simd
