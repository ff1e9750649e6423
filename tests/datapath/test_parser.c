/*
 * A table of frames: what the parser reads from each, and its verdict when its source is blocked.
 * So the table also shows what can and cannot get around a block.
 */
#include <string.h>

#include "tests/support/twin.h"

#define ETHER "020000000001 020000000002 "
/* From 198.18.0.66 to 198.19.0.10, and from 2001:db8:a::66 to 2001:db8:1::10. */
#define FROM4 "c6120042 "
#define TO4 "c613000a "
#define FROM6 "20010db8000a00000000000000000066 "
#define TO6 "20010db8000100000000000000000010 "
#define BARE4(length, fragment, ttl, protocol)                                                     \
    "4500" length "0007" fragment ttl protocol "0000" FROM4 TO4
#define IP4(...) "0800" BARE4(__VA_ARGS__)
#define BARE6(length, next, hops) "60000000" length next hops FROM6 TO6
#define IP6(...) "86dd" BARE6(__VA_ARGS__)
/* From port 40000 to port 22. */
#define PORTS "9c40 0016 "
#define TCP(flags) PORTS "00000001 00000000 50" flags "ffff 0000 0000"
#define SYN4 BARE4("0028", "0000", "40", "06") TCP("02")
#define SYN6 BARE6("0014", "06", "40") TCP("02")
#define UDP(ports) ports "0000 0000"
#define BOOTP(ports) IP4("0148", "0000", "40", "11") UDP(ports)
#define DHCP6(length, ports) IP6(length, "11", "40") UDP(ports)
#define OPTIONS(next) next "00 010400000000 "
#define OPTIONS4 OPTIONS("3c") OPTIONS("3c") OPTIONS("3c") OPTIONS("3c")

#define FLOW SG_PACKET_FLOW
#define CONTROL SG_PACKET_CONTROL, .verdict = SG_PASS_CONTROL
#define BLOCKED .verdict = SG_DROP_BLOCK
#define SSH FLOW, SG_TCP, 22, BLOCKED

static const struct row {
    const char *name, *hex; /* from the EtherType on */
    enum sg_packet_kind kind;
    uint8_t protocol; /* this and the next two are checked for a flow */
    uint16_t port;
    uint32_t payload;
    enum sg_reason verdict;
} rows[] = {
    {"IPv4", "0800" SYN4, SSH},
    {"IPv6", "86dd" SYN6, SSH},
    {"a VLAN tag", "8100 0005 0800" SYN4, SSH},
    {"QinQ", "88a8 0005 8100 0006 86dd" SYN6, SSH},
    {"three tags", "9100 0004 88a8 0005 8100 0006 0800" SYN4, SSH},
    {"PPPoE", "8864 1100 0001 002a 0021" SYN4, SSH},
    {"PPPoE in a VLAN", "8100 0007 8864 1100 0001 003e 0057" SYN6, SSH},
    {"two MPLS labels", "8847 00010040 00020140" SYN4, SSH},
    {"a payload that was cut off", IP4("05dc", "4000", "40", "06") TCP("18"), SSH, .payload = 1460},
    {"Ethernet padding", "0800" SYN4 "000000000000", SSH},
    {"IPv4 options", "0800 4700 0030 0007 0000 4006 0000" FROM4 TO4 "0101010101010100" TCP("02"),
     SSH},
    {"TCP options",
     IP4("002c", "0000", "40", "06") PORTS "00000001 00000000 6002 ffff 00000000 020405b4", SSH},
    {"a TCP header longer than the packet",
     IP4("0028", "0000", "40", "06") PORTS "00000001 00000000 f002 ffff 00000000", SSH},
    {"no flags", IP4("0028", "0000", "40", "06") TCP("00"), SSH},
    {"all flags", IP4("0028", "0000", "40", "06") TCP("ff"), SSH},
    {"a first fragment that ends before the flags",
     IP4("001c", "2000", "40", "06") PORTS "00000001", SSH},
    {"IPv6 hop-by-hop and routing headers",
     IP6("0024", "00", "40") OPTIONS("2b") OPTIONS("06") TCP("02"), SSH},
    {"an IPv6 authentication header",
     IP6("0020", "33", "40") "0601 0000 00000001 00000001" TCP("02"), SSH},
    {"an IPv6 first fragment", IP6("001c", "2c", "40") "0600 0001 00000007" TCP("02"), SSH},
    {"an IPv6 atomic fragment", IP6("001c", "2c", "40") "0600 0000 00000007" TCP("02"), SSH},
    {"eight IPv6 headers",
     IP6("0054", "3c", "40") OPTIONS4 OPTIONS("3c") OPTIONS("3c") OPTIONS("3c") OPTIONS("06")
         TCP("02"),
     SSH},
    {"nine IPv6 headers", IP6("005c", "3c", "40") OPTIONS4 OPTIONS4 OPTIONS("06") TCP("02"), FLOW,
     60, 0, 28, BLOCKED},
    {"UDP", IP4("0030", "0000", "40", "11") UDP("9c40 0035"), FLOW, SG_UDP, 53, 20, BLOCKED},
    {"SCTP", IP4("0020", "0000", "40", "84") PORTS "00000000 00000000", FLOW, SG_SCTP, 22, 12,
     BLOCKED},
    {"GRE", IP4("001c", "0000", "40", "2f") "0000 0800 00000000", FLOW, 47, 0, 8, BLOCKED},
    {"an echo request", IP4("0054", "0000", "40", "01") "0800 0000 0001 0001", FLOW, SG_ICMP, 0, 56,
     BLOCKED},
    {"an IPv6 echo request", IP6("0040", "3a", "40") "8000 0000 0001 0001", FLOW, SG_ICMPV6, 0, 56,
     BLOCKED},

    {"a fragment that overlaps the flags",
     IP4("0020", "0001", "40", "06") "00000000 5002 ffff 00000000", SG_PACKET_FRAGMENT, BLOCKED},
    {"a later IPv6 fragment", IP6("0010", "2c", "40") "0600 0008 00000007 0000000000000000",
     SG_PACKET_FRAGMENT, BLOCKED},
    {"an error about no flow", IP4("0038", "0000", "40", "01") "0303 0000 00000000" SYN4,
     SG_PACKET_ICMP_ERROR, BLOCKED},
    {"an error that quotes nothing", IP6("0008", "3a", "40") "0104 0000 00000000",
     SG_PACKET_ICMP_ERROR, BLOCKED},
    {"an IPv4 header length of 16", "0800 4400 0028 0007 0000 4006 0000" FROM4 TO4 TCP("02"),
     SG_PACKET_MALFORMED, BLOCKED},
    {"an IPv4 length within its header", IP4("0010", "0000", "40", "06") TCP("02"),
     SG_PACKET_MALFORMED, BLOCKED},
    {"a cut-off TCP header", IP4("0028", "0000", "40", "06") PORTS, SG_PACKET_MALFORMED, BLOCKED},
    {"a cut-off IPv4 header", "0800 4500 0028 0007", SG_PACKET_MALFORMED,
     .verdict = SG_PASS_UNPARSED},
    {"a cut-off IPv6 header", "86dd 60000000 0014 0640" FROM6, SG_PACKET_MALFORMED,
     .verdict = SG_PASS_UNPARSED},
    {"an unknown EtherType", "88b5 0000", SG_PACKET_OTHER, .verdict = SG_PASS_UNPARSED},

    {"ARP", "0806 0001 0800 0604 0001", CONTROL},
    {"LLDP", "88cc 0207", CONTROL},
    {"spanning tree", "0026 424203", CONTROL},
    {"PPPoE discovery", "8863 1109 0000 0000", CONTROL},
    {"PPP's LCP", "8864 1100 0001 000a c021 0901 0008", CONTROL},
    {"a DHCP request", BOOTP("0044 0043") "01 01 06 00", CONTROL},
    {"a DHCP reply", BOOTP("0043 0044") "02 01 06 00", CONTROL},
    {"a relayed DHCP request", BOOTP("0043 0043") "01 01 06 01", CONTROL},
    {"a DHCP reply to a relay", BOOTP("0043 0043") "02 01 06 01", CONTROL},
    {"DHCP without a hardware address", BOOTP("0044 0043") "01 20 00 00", CONTROL},
    {"DHCP whose payload was cut off", BOOTP("0043 0044"), CONTROL},
    {"a DHCPv6 request", DHCP6("0012", "0222 0223") "0b 000001 0008 0002 0000", CONTROL},
    {"a DHCPv6 reply without options", DHCP6("000c", "0223 0222") "07 000001", CONTROL},
    {"relayed DHCPv6", DHCP6("0032", "0223 0223") "0c 00" FROM6 TO6 "0009 0004 0b000001", CONTROL},
    {"a first fragment of relayed DHCPv6",
     IP6("0038", "2c", "40") "1100 0001 00000007" UDP("0223 0223") "0d 00" FROM6 TO6
                                                                   "0009 0600 0700",
     CONTROL},
    {"DHCPv6 whose payload was cut off", DHCP6("0040", "0223 0222"), CONTROL},
    {"a neighbour solicitation", IP6("0018", "3a", "ff") "8700 0000 00000000" TO6, CONTROL},
    {"VRRP", IP4("0028", "0000", "ff", "70") "2101 6401 0001 0000", CONTROL},
    {"OSPF", IP4("0040", "0000", "01", "59") "0201 002c 00000000", CONTROL},
    {"BFD", IP4("0034", "0000", "ff", "11") UDP("c000 0ec8"), CONTROL},

    {"a scan from DHCP's port", IP4("0148", "0000", "40", "11") UDP("0043 00a1"), FLOW, SG_UDP, 161,
     300, BLOCKED},
    {"too short for DHCP", IP4("001c", "0000", "40", "11") UDP("0043 0044"), FLOW, SG_UDP, 68, 0,
     BLOCKED},
    {"zeros between DHCP's ports", BOOTP("0043 0043") "00 00 00 00", FLOW, SG_UDP, 67, 300,
     BLOCKED},
    {"a request to a DHCP client", BOOTP("0043 0044") "01 01 06 00", FLOW, SG_UDP, 68, 300,
     BLOCKED},
    {"too long a hardware address", BOOTP("0044 0043") "01 01 11 00", FLOW, SG_UDP, 67, 300,
     BLOCKED},
    {"too short for DHCPv6", DHCP6("0008", "0222 0223"), FLOW, SG_UDP, 547, 0, BLOCKED},
    {"zeros between DHCPv6's ports", DHCP6("0010", "0222 0223") "00 000000 0000 0000", FLOW, SG_UDP,
     547, 8, BLOCKED},
    {"a DHCPv6 option past the end", DHCP6("0012", "0222 0223") "0b 000001 0008 0003 0000", FLOW,
     SG_UDP, 547, 10, BLOCKED},
    {"too short for relayed DHCPv6", DHCP6("0010", "0223 0223") "0c 000000 0000 0000", FLOW, SG_UDP,
     547, 8, BLOCKED},
    {"a routed neighbour solicitation", IP6("0008", "3a", "fe") "8700 0000 00000000", FLOW,
     SG_ICMPV6, 0, 0, BLOCKED},
    {"routed VRRP", IP4("001c", "0000", "f0", "70") "2101 6401 0001 0000", FLOW, SG_VRRP, 0, 8,
     BLOCKED},
    {"routed BFD", IP4("0034", "0000", "40", "11") UDP("c000 0ec8"), FLOW, SG_UDP, 3784, 24,
     BLOCKED},
};

static struct sg_frame decode(const char *hex, uint8_t *bytes)
{
    uint32_t size = 0;

    for (int used; sscanf(hex, " %2hhx%n", &bytes[size], &used) == 1; hex += used)
        size++;
    return (struct sg_frame){SG_FRAME_ETHERNET, bytes, size, size};
}

static struct sg_frame frame_of(const struct row *row)
{
    static uint8_t bytes[256];
    SG_AUTO(free) char *hex = sg_format(ETHER "%s", row->hex);

    return decode(hex, bytes);
}

static void block_both(uint8_t flags)
{
    sg_twin_block("198.18.0.66", flags, 600);
    sg_twin_block("2001:db8:a::66", flags, 600);
}

SG_TEST(each_frame_is_read_rightly)
{
    for (const struct row *row = rows; row < rows + SG_COUNT(rows); row++) {
        struct sg_frame frame = frame_of(row);
        struct sg_packet packet;

        sg_local_parse(&frame, &packet);
        if (packet.kind != row->kind ||
            (row->kind == FLOW &&
             (packet.key.protocol != row->protocol || sg_key_service(&packet.key) != row->port ||
              packet.payload != row->payload)))
            fail_msg("%s: kind %d, protocol %d, port %d, %u bytes", row->name, packet.kind,
                     packet.key.protocol, sg_key_service(&packet.key), packet.payload);
    }
}

SG_TEST(each_frame_of_a_blocked_source_gets_its_verdict)
{
    block_both(0);
    for (const struct row *row = rows; row < rows + SG_COUNT(rows); row++) {
        sg_twin.scene = row->name;

        enum sg_reason reason = sg_twin_frame(frame_of(row), false);

        if (reason != row->verdict)
            fail_msg("%s: reason %d, not %d", row->name, reason, row->verdict);
    }
}

SG_TEST(no_wrapping_hides_a_blocked_service)
{
    block_both(SG_BLOCK_SERVICE | SG_BLOCK_VERIFIED);
    for (const struct row *row = rows; row < rows + SG_COUNT(rows); row++)
        if ((row->protocol == SG_TCP || row->protocol == IPPROTO_DSTOPTS) &&
            sg_twin_frame(frame_of(row), false) != SG_DROP_BLOCK)
            fail_msg("%s: it passed", row->name);
}

/* Every prefix of every frame, both ways. The twin checks that the kernel agrees. */
SG_TEST(nothing_of_a_source_that_is_not_blocked_is_dropped)
{
    for (const struct row *row = rows; row < rows + SG_COUNT(rows); row++) {
        sg_twin.scene = row->name;
        for (struct sg_frame frame = frame_of(row); frame.captured; frame.captured--) {
            assert_false(sg_reason_drops(sg_twin_frame(frame, false)));
            sg_twin_frame(frame, true);
        }
    }
    sg_twin_compare_tables();
}

static enum sg_reason arrive(const char *hex, enum sg_frame_kind kind)
{
    struct sg_frame frame = decode(hex, (uint8_t[256]){0});

    frame.kind = kind;
    return sg_twin_frame(frame, false);
}

SG_TEST(links_without_ethernet_are_read)
{
    block_both(0);
    assert_int_equal(arrive(SYN4, SG_FRAME_IP), SG_DROP_BLOCK);
    assert_int_equal(arrive(SYN6, SG_FRAME_IP), SG_DROP_BLOCK);
}

SG_TEST(later_fragments_follow_the_first_for_a_few_seconds)
{
    const char *later = ETHER IP4("0020", "0003", "40", "11") "0000000000000000";

    arrive(ETHER IP4("002c", "2000", "40", "11") UDP("9c40 0035"), SG_FRAME_ETHERNET);
    block_both(0);
    assert_int_equal(arrive(later, SG_FRAME_ETHERNET), SG_PASS_FRAGMENT);
    sg_twin_wait(5);
    assert_int_equal(arrive(later, SG_FRAME_ETHERNET), SG_DROP_BLOCK);
}

SG_TEST(ipv6_cannot_pass_for_an_allowed_ipv4_address)
{
    sg_twin_list(SG_LIST_ALLOW, "198.18.0.66");
    assert_int_not_equal(
        arrive(ETHER "86dd 60000000 0014 0640 00000000000000000000ffff" FROM4 TO6 TCP("02"),
               SG_FRAME_ETHERNET),
        SG_PASS_ALLOWLIST);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SG_TWIN_TEST(each_frame_is_read_rightly),
        SG_TWIN_TEST(each_frame_of_a_blocked_source_gets_its_verdict),
        SG_TWIN_TEST(no_wrapping_hides_a_blocked_service),
        SG_TWIN_TEST(nothing_of_a_source_that_is_not_blocked_is_dropped),
        SG_TWIN_TEST(links_without_ethernet_are_read),
        SG_TWIN_TEST(later_fragments_follow_the_first_for_a_few_seconds),
        SG_TWIN_TEST(ipv6_cannot_pass_for_an_allowed_ipv4_address),
    };

    return cmocka_run_group_tests(tests, sg_twin_open, sg_twin_close);
}
