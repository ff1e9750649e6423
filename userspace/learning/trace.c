#include "learning/trace.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "bpf/work.h"
#include "capture/filter.h"
#include "capture/reader.h"
#include "datapath/local.h"

struct loader {
    struct sg_trace trace;
    size_t packet_capacity, flow_capacity;
    uint32_t *index; /* open addressing: a flow's number + 1 */
    size_t slots;
    struct sg_control keyed; /* only its secret is used */
};

void sg_trace_cleanup(struct sg_trace *trace)
{
    free(trace->packets);
    free(trace->flows);
    *trace = (struct sg_trace){0};
}

static void loader_cleanup(struct loader *loader)
{
    sg_trace_cleanup(&loader->trace);
    free(loader->index);
}

static uint32_t *slot_of(const struct loader *loader, const struct sg_key *key)
{
    for (size_t at = sg_hash_key(&loader->keyed, key, false, key->rest);; at++) {
        uint32_t *slot = &loader->index[at % loader->slots];

        if (!*slot || !memcmp(&loader->trace.flows[*slot - 1].key, key, sizeof(*key)))
            return slot;
    }
}

static void make_room(struct loader *loader)
{
    if (2 * loader->trace.flow_count < loader->slots)
        return;
    loader->slots = loader->slots ? 4 * loader->slots : 1024;
    free(loader->index);
    loader->index = sg_alloc(loader->slots, sizeof(*loader->index));
    for (size_t i = 0; i < loader->trace.flow_count; i++)
        *slot_of(loader, &loader->trace.flows[i].key) = i + 1;
}

static bool find_flow(const struct loader *loader, struct sg_key key, struct sg_trace_packet *entry)
{
    for (int turn = 0; turn < 2; turn++, sg_key_reverse(&key)) {
        uint32_t found = *slot_of(loader, &key);

        if (found) {
            entry->flow = found - 1;
            entry->answer = turn;
            return true;
        }
    }
    return false;
}

/* Returns whether the packet starts its flow. */
static bool join_flow(struct loader *loader, struct sg_trace_packet *entry)
{
    struct sg_trace *trace = &loader->trace;
    const struct sg_packet *packet = &entry->packet;

    make_room(loader);
    if (packet->kind == SG_PACKET_ICMP_ERROR && find_flow(loader, packet->quoted, entry)) {
        entry->answer = !entry->answer;
        return false;
    }
    if (find_flow(loader, packet->key, entry)) {
        struct sg_trace_flow *flow = &trace->flows[entry->flow];

        flow->session |= flow->syn && !entry->answer && sg_packet_is_ack(packet);
        return false;
    }
    trace->flows =
        sg_grow(trace->flows, &loader->flow_capacity, trace->flow_count + 1, sizeof(*trace->flows));
    entry->flow = trace->flow_count++;
    trace->flows[entry->flow] =
        (struct sg_trace_flow){.key = packet->key, .syn = sg_packet_is_syn(packet)};
    *slot_of(loader, &packet->key) = entry->flow + 1;
    return true;
}

int sg_trace_load(const struct sg_label *label, struct sg_trace *out)
{
    SG_AUTO(sg_capture) struct sg_capture *capture = NULL;
    SG_AUTO(sg_filter) struct sg_filter *filter = NULL;
    SG_AUTO(loader) struct loader loader = {0};
    struct sg_trace *trace = &loader.trace;
    struct sg_capture_packet captured;
    int result = sg_capture_open(label->path, &capture) ?: sg_filter_new(label->filter, &filter);

    if (result)
        return result;
    arc4random_buf(loader.keyed.secret, sizeof(loader.keyed.secret));
    while ((result = sg_capture_next(capture, &captured)) > 0) {
        struct sg_trace_packet entry = {.time_ns = captured.time_ns};

        sg_local_parse(&captured.frame, &entry.packet);
        if (!entry.packet.key.used)
            continue;
        if (trace->packet_count == SG_TRACE_MAX_PACKETS)
            return sg_fail(EFBIG, "%s has more than %d packets; split it (editcap -c)", label->path,
                           SG_TRACE_MAX_PACKETS);
        if (join_flow(&loader, &entry) && label->class != SG_BENIGN &&
            sg_filter_matches(filter, &captured)) {
            trace->flows[entry.flow].attack = true;
            trace->flows[entry.flow].rank = trace->attack_count++;
        }
        trace->packets = sg_grow(trace->packets, &loader.packet_capacity, trace->packet_count + 1,
                                 sizeof(entry));
        trace->packets[trace->packet_count++] = entry;
    }
    if (result == -ENODATA)
        sg_note("%s", sg_error_message());
    else if (result)
        return result;
    if (label->class != SG_BENIGN && !trace->attack_count)
        sg_note("no flow of %s starts with a packet that matches '%s'; check its filter",
                label->path, label->filter);
    *out = *trace;
    *trace = (struct sg_trace){0};
    return 0;
}

/* Misra and Gries's count of frequent items. */
struct sg_address sg_trace_main_host(const struct sg_trace *trace)
{
    struct {
        struct sg_address address;
        size_t count;
    } places[8] = {0}, *best = places;

    for (size_t i = 0; i < 2 * trace->packet_count; i++) {
        const struct sg_key *key = &trace->packets[i / 2].packet.key;
        const struct sg_address *address = i % 2 ? &key->destination : &key->source;
        __typeof__(best) place = NULL;

        for (size_t j = 0; j < SG_COUNT(places); j++)
            if (sg_address_equal(&places[j].address, address) || (!place && !places[j].count))
                place = &places[j];
        if (place) {
            place->address = *address;
            place->count++;
        }
        for (size_t j = 0; !place && j < SG_COUNT(places); j++)
            places[j].count--;
    }
    for (size_t j = 1; j < SG_COUNT(places); j++)
        if (places[j].count > best->count)
            best = &places[j];
    return best->address;
}
