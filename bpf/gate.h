/* The blocking rules, in the order in which a packet meets them. */
#pragma once

#include "bpf/blocks.h"
#include "bpf/floods.h"
#include "bpf/flows.h"

/* Under a rate limit, a new flow passes at once this often. Others pass when they retry. */
#define SG_LIMIT_INTERVAL (SG_SECONDS(1) / 4)
#define SG_LIMIT_BURST 8

/* No automatic block touches these. */
SG_INLINE int sg_is_spared(const struct sg_work *work, const struct sg_control *control)
{
    return sg_listed(work, control, SG_LIST_PROTECTED, &work->packet.key.source) ||
           (work->inside &&
            sg_listed(work, control, SG_LIST_GATEWAY, &work->packet.key.destination));
}

SG_STAGE int sg_meet_lists(const struct sg_work *work, const struct sg_control *control)
{
    if (!work || !control)
        return SG_PASS_CLEAN;
    const struct sg_key *key = &work->packet.key;

    if (sg_listed(work, control, SG_LIST_ALLOW, &key->source))
        return SG_PASS_ALLOWLIST;
    struct sg_list_entry *block = sg_listed(work, control, SG_LIST_BLOCK, &key->source);

    if (!block || (work->inside && sg_listed(work, control, SG_LIST_GATEWAY, &key->destination)))
        return SG_PASS_CLEAN;
    __sync_fetch_and_add(&block->dropped, 1);
    return SG_DROP_MANUAL;
}

SG_INLINE enum sg_reason sg_meet_limit(const struct sg_work *work, const struct sg_control *control,
                                       struct sg_block *block)
{
    __u32 ahead = block->next_admission - work->now;

    if (ahead > (SG_LIMIT_BURST + 1) * SG_LIMIT_INTERVAL)
        ahead = 0;
    if (ahead < SG_LIMIT_BURST * SG_LIMIT_INTERVAL) {
        block->next_admission = work->now + ahead + SG_LIMIT_INTERVAL;
        return SG_PASS_BUDGET;
    }
    return sg_is_retry(work, control) ? SG_PASS_RETRY : SG_DROP_LIMIT;
}

/* `admitted`: the packet's flow has got past a rate limit before. */
SG_INLINE int sg_meet_blocks(const struct sg_work *work, const struct sg_control *control,
                             int admitted)
{
    if (control->suspended)
        return SG_PASS_CLEAN;
    int slot = sg_block_find(work, control, false);

    if (slot < 0 && !sg_address_is_ipv4(&work->packet.key.source))
        slot = sg_block_find(work, control, true);
    struct sg_block *block = slot < 0 ? NULL : SG_SLOT(work, blocks, (__u32)slot);

    if (!block)
        return SG_PASS_CLEAN;
    if (sg_is_spared(work, control))
        return SG_PASS_SPARED;

    /* Whoever forged the evidence may have chosen a real client's address. */
    int acquaintance =
        block->flags & SG_BLOCK_VERIFIED ? SG_STRANGER : sg_pair_acquaintance(work, control);
    enum sg_reason reason = SG_DROP_BLOCK;

    if (acquaintance == SG_KNOWN)
        return SG_PASS_KNOWN_CLIENT;
    if (acquaintance == SG_KNOWN_BUT_HOT)
        reason = admitted || sg_is_retry(work, control) ? SG_PASS_RETRY : SG_DROP_BLOCK;
    else if (block->flags & SG_BLOCK_LIMIT)
        reason = admitted ? SG_PASS_BUDGET : sg_meet_limit(work, control, block);
    if (sg_reason_drops(reason))
        __sync_fetch_and_add(&block->dropped, 1);
    return reason;
}

/* What lists, blocks and floods say to the packet. `flow` is NULL if it has none. */
SG_INLINE int sg_gate(struct sg_work *work, const struct sg_control *control,
                      const struct sg_flow *flow)
{
    int reason = control->listed[SG_LIST_ALLOW] | control->listed[SG_LIST_BLOCK]
                     ? sg_meet_lists(work, control)
                     : SG_PASS_CLEAN;
    bool admitted = false;

    if (reason != SG_PASS_CLEAN)
        return reason;
    if (flow) {
        if (flow->out & SG_OUT_OWN)
            return SG_PASS_OWN_FLOW;
        if (sg_flow_condemned(flow, work->now) && !work->alert_only && !sg_is_spared(work, control))
            return SG_DROP_FLOW;
        /* An open connection never needs a SYN, and its end may have been hidden from us. */
        if (sg_flow_established(flow) && !sg_packet_is_syn(&work->packet))
            return SG_PASS_ESTABLISHED;
        admitted =
            flow->in & SG_IN_ADMITTED &&
            (flow->in & SG_IN_SESSION || sg_traffic_packets(flow->traffic) <= SG_ADMITTED_PACKETS);
    }
    if (work->alert_only)
        return SG_PASS_CLEAN;
    reason = sg_meet_blocks(work, control, admitted);
    /* A session whose replies take another path is never established, but is no flood's either. */
    if (sg_reason_drops(reason) || reason == SG_PASS_RETRY || admitted ||
        (flow && flow->in & SG_IN_SESSION))
        return reason;
    if (work->inside && sg_listed(work, control, SG_LIST_GATEWAY, &work->packet.key.destination))
        return SG_PASS_SPARED;
    return sg_meet_flood(work, control) ?: reason;
}
