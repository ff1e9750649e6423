# Capture files: libpcap compiles filters, libarchive decompresses.

BUILD_PACKAGES += libpcap-dev libarchive-dev
TEST_PACKAGES += attr tcpdump xz-utils
LIBS += -lpcap -larchive
