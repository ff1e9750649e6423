# Trees on libxgboost, and nets on OpenBLAS.

BUILD_PACKAGES += libxgboost-dev libopenblas-dev
LIBS += -lxgboost

# These loops are written for the vectoriser; none of them reads errno or traps.
$(BUILD)/userspace/nets/%.o: override CFLAGS += -O3 -fopenmp-simd -fno-math-errno \
	-fno-trapping-math
$(BUILD)/userspace/boost/%.o: override CFLAGS += -fopenmp-simd

# For benchmarks that run ONNX Runtime.
ONNX_PEER := $(call objects,tests/bench/onnx.c tests/bench/onnx_export.c)
$(BUILD)/tests/bench/bench_nets: $(ONNX_PEER)
# Its peer is the same cascade, with these calls sent to the two libraries.
$(BUILD)/tests/bench/bench_cascade: $(ONNX_PEER)
$(BUILD)/tests/bench/bench_cascade: LIBS += \
	-Wl,--wrap=sg_net_run,--wrap=sg_siamese_distances,--wrap=sg_boost_predict
