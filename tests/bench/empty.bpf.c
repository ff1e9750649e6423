/* What any program costs on a link, whatever it does. */
#include <linux/bpf.h>
#include <linux/pkt_cls.h>

#include <bpf/bpf_helpers.h>

SEC("xdp.frags")
int empty_xdp(void)
{
    return XDP_PASS;
}

SEC("tc")
int empty_tc(void)
{
    return TC_ACT_UNSPEC;
}
