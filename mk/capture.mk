# Capture files: libpcap compiles filters, libarchive decompresses.

BUILD_PACKAGES += libpcap-dev libarchive-dev
TEST_PACKAGES += attr
TEST_PACKAGES += tcpdump xz-utils
LIBS += -lpcap -larchive
