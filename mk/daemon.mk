# The daemon, its configuration and its control socket.

BUILD_PACKAGES += libinih-dev liburing-dev libcap-dev libsystemd-dev libmnl-dev
LIBS += -linih -luring -lcap -lsystemd -lmnl
