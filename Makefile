# The entry points. Each part of the project adds its rules and packages in mk/.

VERSION := 0.1.0
BUILD ?= build
DATA ?= ../shared/data
JOBS ?= $(shell nproc)
CLANG ?= clang
CFLAGS ?= -O2 -g
-include local.mk

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wundef \
	-Wvla -Werror
INCLUDES := -I. -Iuserspace -isystem $(BUILD)/gen
DEFINES := -D_GNU_SOURCE -DSG_VERSION='"$(VERSION)"'
COMPILE = $(CC) -std=gnu11 $(INCLUDES) $(DEFINES) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) -MD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed

# Debian packages: to build, to run the lab, and to run `make test`.
BUILD_PACKAGES := gcc libc6-dev libjansson-dev libmd-dev
LAB_PACKAGES :=
TEST_PACKAGES :=
LIBS := -ljansson -lmd -lm
# Headers under $(BUILD)/gen that must exist before the program's sources compile.
GENERATED :=

objects = $(patsubst %.c,$(BUILD)/%.o,$(1))
need = scripts/need-packages.sh
submake = $(MAKE) --no-print-directory -j$(JOBS)

CLI_OBJECTS := $(call objects,$(wildcard userspace/cli/*.c))
# What the tree compiler needs. It runs during the build, so none of it uses generated headers.
EARLY_OBJECTS := $(call objects,$(wildcard compiler/*.c userspace/base/*.c))
LATE_OBJECTS := $(filter-out $(CLI_OBJECTS) $(EARLY_OBJECTS), \
	$(call objects,$(wildcard userspace/*/*.c)))
LIBRARY := $(BUILD)/libsiamgate.a
PROGRAM := $(BUILD)/siamgate

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all program clean

all:
	@$(need) $(BUILD_PACKAGES)
	@$(submake) program

include $(sort $(wildcard mk/*.mk))

program: $(PROGRAM)

$(PROGRAM): $(CLI_OBJECTS) $(LIBRARY)
	@echo "  LINK  $@"
	@$(LINK) -o $@ $^ $(LIBS)

$(LIBRARY): $(EARLY_OBJECTS) $(LATE_OBJECTS)
	@rm -f $@
	@$(AR) rcsT $@ $^

$(CLI_OBJECTS) $(LATE_OBJECTS): | $(GENERATED)

$(BUILD)/%.o: %.c
	@echo "  CC    $<"
	@mkdir -p $(@D)
	@$(COMPILE) -c -o $@ $<

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD) -maxdepth 4 -name '*.d' -type f 2>/dev/null)
