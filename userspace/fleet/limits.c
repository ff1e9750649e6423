#include "fleet/limits.h"

#include "base/error.h"
#include "base/memory.h"
#include "config/prefixes.h"

#define IPV4(a, b, length)                                                                         \
    {                                                                                              \
        {.bytes = {[10] = 0xff, 0xff, a, b}}, 96 + (length)                                        \
    }
#define IPV6(a, b, length)                                                                         \
    {                                                                                              \
        {.bytes = {a, b}}, length                                                                  \
    }

/* Private, carrier-grade NAT, link-local, loopback, unspecified, multicast and reserved. */
static const struct sg_prefix local_ranges[] = {
    IPV4(0, 0, 8),      IPV4(10, 0, 8),    IPV4(100, 64, 10),   IPV4(127, 0, 8),
    IPV4(169, 254, 16), IPV4(172, 16, 12), IPV4(192, 168, 16),  IPV4(224, 0, 3),
    IPV6(0, 0, 8),      IPV6(0xfc, 0, 7),  IPV6(0xfe, 0x80, 9), IPV6(0xff, 0, 8),
};

bool sg_fleet_is_common(const struct sg_fleet_limits *limits, const struct sg_prefix *prefix)
{
    for (size_t i = 0; i < limits->range_count; i++)
        if (sg_prefix_covers(&limits->ranges[i], prefix))
            return true;
    for (size_t i = 0; i < SG_COUNT(local_ranges); i++)
        if (sg_prefix_overlaps(&local_ranges[i], prefix))
            return false;
    return true;
}

static bool is_too_wide(const struct sg_fleet_limits *limits, const struct sg_fleet_record *record)
{
    bool ipv4 = sg_address_is_ipv4(&record->source.address);
    unsigned length = record->source.length;

    if (sg_fleet_is_automatic(record->kind) && length != 128 && (ipv4 || length != 64))
        return true;
    return length < (ipv4 ? 96 + limits->widest_ipv4 : limits->widest_ipv6);
}

static int64_t latest_end(const struct sg_fleet_limits *limits,
                          const struct sg_fleet_record *record)
{
    if (record->kind == SG_FLEET_ALLOW || record->kind == SG_FLEET_DISALLOW)
        return SG_FLEET_NEVER;
    return record->since_ms + 1000LL * (sg_fleet_voids(record->kind)    ? SG_FLEET_SECONDS_MAX
                                        : record->kind == SG_FLEET_DENY ? limits->list_seconds
                                                                        : limits->block_seconds);
}

/* A lift may be of any width and range, since it voids only what was shared. */
enum sg_fleet_outcome sg_fleet_admit(const struct sg_fleet_limits *limits,
                                     struct sg_fleet_record *record, int64_t now_ms)
{
    char text[SG_ADDRESS_TEXT];

    if (!sg_fleet_voids(record->kind) && is_too_wide(limits, record)) {
        sg_error_set("%s is too wide for the fleet; see `widest_ipv4` and `widest_ipv6` under "
                     "[fleet]",
                     sg_prefix_text(&record->source, text));
        return SG_FLEET_TOO_WIDE;
    }
    if (!sg_fleet_voids(record->kind) && !sg_fleet_is_common(limits, &record->source)) {
        sg_error_set("%s is private, so it is another host at each site; if it is not, name its "
                     "range in `share_private` under [fleet]",
                     sg_prefix_text(&record->source, text));
        return SG_FLEET_PRIVATE;
    }
    if (record->since_ms > now_ms + SG_FLEET_SKEW_MS) {
        sg_error_set("the record is dated in the future; set both gateways' clocks");
        return SG_FLEET_FUTURE;
    }
    if (record->expires_ms > latest_end(limits, record))
        record->expires_ms = latest_end(limits, record);
    return record->expires_ms > now_ms ? SG_FLEET_ACCEPTED : SG_FLEET_EXPIRED;
}
