# Trees on libxgboost, and nets on OpenBLAS.

BUILD_PACKAGES += libxgboost-dev libopenblas-dev
LIBS += -lxgboost

# These loops are written for the vectoriser; none of them reads errno or traps.
$(BUILD)/userspace/nets/%.o: override CFLAGS += -O3 -fopenmp-simd -fno-math-errno -fno-trapping-math
$(BUILD)/userspace/boost/%.o: override CFLAGS += -fopenmp-simd

# For benchmarks that run ONNX Runtime.
ONNX_PEER := $(call objects,tests/bench/onnx.c tests/bench/onnx_export.c)
$(BUILD)/tests/bench/bench_nets: $(ONNX_PEER)
