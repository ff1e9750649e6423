# `make install` and `make uninstall` (PREFIX, DESTDIR), `make deb`, and `make package-test`.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
# The program looks in /etc; under a private prefix, only the service knows its configuration.
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX:/=)),,$(PREFIX))/etc
DOCDIR ?= $(PREFIX)/share/doc/siamgate
MANDIR ?= $(PREFIX)/share/man
UNITDIR ?= $(PREFIX)/lib/systemd/system

BUILD_PACKAGES += help2man
DEB_PACKAGES := build-essential debhelper
PACKAGE_TEST_PACKAGES := lintian systemd logrotate man-db prometheus fever socat chromium git

INSTALLED_CONFIG = $(DESTDIR)$(SYSCONFDIR)/siamgate/siamgate.conf
INSTALLED_UNIT = $(DESTDIR)$(UNITDIR)/siamgate.service
INSTALLED_USERS = $(DESTDIR)$(PREFIX)/lib/sysusers.d/siamgate.conf
INSTALLED_ROTATION = $(DESTDIR)$(SYSCONFDIR)/logrotate.d/siamgate
INSTALLED_COMPLETION = $(DESTDIR)$(PREFIX)/share/bash-completion/completions/siamgate
SOURCES := Makefile LICENSE $(wildcard *.md) mk scripts bpf compiler userspace models etc docs \
	packaging debian vm

fill_paths = sed -e 's|@BINDIR@|$(BINDIR)|; s|@SYSCONFDIR@|$(SYSCONFDIR)|; s|@DOCDIR@|$(DOCDIR)|' \
	-e 's|@VERSION@|$(VERSION)|'

.PHONY: install uninstall deb package-test

# Files under /etc are the administrator's: they are neither overwritten nor removed.
install: all
	@set -e; draft=$$(mktemp -d); trap 'rm -rf "$$draft"' EXIT; \
		packaging/man/make-pages.sh $(abspath $(PROGRAM)) etc/siamgate.conf "$$draft"; \
		cp packaging/siamgate.service.in "$$draft/unit"; \
		$(fill_paths) -i "$$draft"/*; \
		install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man5" "$$draft"/*.5; \
		install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man8" "$$draft"/*.8; \
		install -D -m 644 "$$draft/unit" "$(INSTALLED_UNIT)"
	install -D $(PROGRAM) "$(DESTDIR)$(BINDIR)/siamgate"
	install -D -m 644 packaging/siamgate.sysusers "$(INSTALLED_USERS)"
	install -D -m 644 packaging/completion.sh "$(INSTALLED_COMPLETION)"
	@find $(wildcard README.md) docs -type f -exec install -D -m 644 {} "$(DESTDIR)$(DOCDIR)/{}" \;
	@install -D -m 644 -t "$(DESTDIR)$(DOCDIR)/examples" etc/siamgate.conf packaging/monitoring/*
	@install -D -m 644 -t "$(DESTDIR)$(DOCDIR)/examples/nats" packaging/nats/*
	@test -e "$(INSTALLED_CONFIG)" || install -vD -m 644 etc/siamgate.conf "$(INSTALLED_CONFIG)"
	@test -e "$(INSTALLED_ROTATION)" || \
		install -vD -m 644 packaging/siamgate.logrotate "$(INSTALLED_ROTATION)"
	@test -n "$(DESTDIR)" || printf '%s\n' "To run it as a service:" \
		"  systemd-sysusers $(INSTALLED_USERS)" \
		"  name the interface in $(INSTALLED_CONFIG)" \
		"  systemctl enable --now $(INSTALLED_UNIT)"

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/siamgate" "$(INSTALLED_UNIT)" "$(INSTALLED_USERS)" \
		"$(INSTALLED_COMPLETION)" "$(DESTDIR)$(MANDIR)"/man[58]/siamgate[.-]*
	rm -rf "$(DESTDIR)$(DOCDIR)"

# Built in a copy, with Debian's flags and none of this make's settings.
deb:
	@$(need) $(BUILD_PACKAGES) $(DEB_PACKAGES)
	@rm -rf $(BUILD)/deb && mkdir -p $(BUILD)/deb/siamgate
	@cp -R $(SOURCES) $(BUILD)/deb/siamgate
	@cd $(BUILD)/deb/siamgate && env -i PATH="$$PATH" DEB_BUILD_OPTIONS=noautodbgsym \
		dpkg-buildpackage --build=binary --no-sign --jobs=$(JOBS)
	@rm -f $(BUILD)/siamgate_*.deb
	@cp -v $(BUILD)/deb/siamgate_*.deb $(BUILD)
	@rm -rf $(BUILD)/deb

package-test: deb
	@$(need) $(PACKAGE_TEST_PACKAGES)
	@TEST_TIMEOUT=600 $(MAKE) --no-print-directory test TESTS="$(wildcard tests/package/test_*.sh)"
