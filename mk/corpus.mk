# `make corpus`: labelled captures recorded in the lab, into CORPUS=. See docs/lab.md.

CORPUS ?= $(BUILD)/corpus
CORPUS_SEED ?= 1
# A regular expression for the names of the captures to record.
SCENARIOS ?= .
CORPUS_PACKAGES := masscan zmap medusa ncrack patator slowhttptest apache2-utils wrk hey \
	nghttp2-client dnsmasq-base unbound dnsperf mosquitto mosquitto-clients samba smbclient \
	vsftpd lftp inetutils-telnetd busybox dropbear-bin dovecot-imapd dovecot-pop3d redis-server \
	aria2 mktorrent traceroute mtr-tiny sip-tester rsync wireguard-go wireguard-tools openvpn \
	ngtcp2-client ngtcp2-server snmpd snmp monitoring-plugins-basic netcat-openbsd socat wget \
	chromium
CORPUS_TOOLS := $(addprefix $(BUILD)/vm/corpus/,relay emit talk answer)

.PHONY: corpus

corpus:
	@$(need) $(BUILD_PACKAGES) $(LAB_PACKAGES) $(CORPUS_PACKAGES)
	@$(submake) -s $(CORPUS_TOOLS)
	@BUILD=$(abspath $(BUILD)) SEED=$(CORPUS_SEED) vm/corpus/record.sh $(CORPUS) '$(SCENARIOS)'

$(CORPUS_TOOLS): %: %.o $(call objects,vm/corpus/settings.c userspace/base/memory.c \
		userspace/base/error.c)
	@echo "  LINK  $@"
	@$(LINK) -pthread -o $@ $^ -lm

# The recorder's test runs them.
program: $(CORPUS_TOOLS)
