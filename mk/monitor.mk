# `top` and the metrics server.

BUILD_PACKAGES += libncurses-dev libmicrohttpd-dev
TEST_PACKAGES += tmux
LIBS += -lncursesw -ltinfo -lmicrohttpd

# The test of `doctor` attaches this.
$(BUILD)/tests/libsupport.a: | $(BUILD)/tests/lab/stranger.bpf.o
