# The lab of vm/lab.sh: its plumbing, its services and the tools that tests run in it.

LAB_PACKAGES += iproute2 util-linux procps ethtool nftables tcpdump openssl \
	openssh-server openssh-client sshpass nginx-light iperf3 curl iputils-ping \
	nmap hping3 hydra fping
