#include "datapath/local.h"

#include <search.h>
#include <string.h>

#include "bpf/egress.h"
#include "bpf/ingress.h"
#include "bpf/parse.h"

struct listing {
    struct sg_list_key key;
    struct sg_list_entry entry;
};

struct sg_local {
    struct sg_tables tables; /* first, so that its look-up can find the rest */
    struct sg_control control;
    struct sg_cpu cpu;
    struct sg_live_forest forests[2];
    void *memory;
    void *listings; /* a tsearch() tree */
    bool lengths[SG_LIST_COUNT][129];
};

static int compare_listings(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct sg_list_key));
}

static struct sg_list_key list_key(enum sg_list list, struct sg_prefix prefix, bool ipv4)
{
    return (struct sg_list_key){SG_LIST_KEY_BITS + prefix.length, list, ipv4, prefix.address, 0};
}

static struct sg_list_entry *look_up(const struct sg_tables *tables, const struct sg_list_key *key)
{
    const struct sg_local *local = (const struct sg_local *)tables;

    for (int length = 128; length >= 0; length--) {
        if (!local->lengths[key->list][length])
            continue;
        struct sg_list_key wanted =
            list_key(key->list, sg_prefix_of(&key->address, length), key->ipv4);
        struct listing **found = tfind(&wanted, &local->listings, compare_listings);

        if (found)
            return &(*found)->entry;
    }
    return NULL;
}

void sg_local_list(struct sg_local *local, enum sg_list list, const struct sg_prefix *prefix)
{
    struct listing *listing = sg_alloc(1, sizeof(*listing));

    listing->key = list_key(list, *prefix, sg_address_is_ipv4(&prefix->address));

    struct listing **stored = tsearch(listing, &local->listings, compare_listings);

    if (!stored || *stored != listing)
        free(listing);
    local->lengths[list][prefix->length] = true;
    local->control.listed[list]++;
    sg_expire_verdicts(&local->control);
}

struct sg_local *sg_local_new(const struct sg_sizes *sizes, uint64_t seed,
                              void (*send)(void *context, const struct sg_event *event),
                              void *context)
{
    struct sg_local *local = sg_alloc(1, sizeof(*local));

    local->tables = (struct sg_tables){
        .control = &local->control,
        .forests = local->forests,
        .look_up = look_up,
        .cpus = &local->cpu,
        .send = send,
        .context = context,
    };
    local->memory = sg_alloc(sg_tables_bytes(sizes) + SG_CACHE_LINE, 1);

    char *next = (char *)local->memory + -(uintptr_t)local->memory % SG_CACHE_LINE;

#define X(name, type, slots)                                                                       \
    local->tables.name = (void *)next;                                                             \
    next += sizeof(type) * sizes->name;
    SG_TABLES(X)
#undef X
    sg_tables_init(&local->tables, sizes, &seed);
    return local;
}

void sg_local_free(struct sg_local *local)
{
    tdestroy(local->listings, free);
    free(local->memory);
    free(local);
}

struct sg_tables *sg_local_tables(struct sg_local *local)
{
    return &local->tables;
}

void sg_local_parse(const struct sg_frame *frame, struct sg_packet *packet)
{
    *packet = (struct sg_packet){.kind = SG_PACKET_OTHER};
    if (frame->kind != SG_FRAME_ETHERNET && frame->kind != SG_FRAME_IP)
        return;

    struct sg_cursor cursor = {frame->data, frame->data + frame->captured};
    sg_link_end link = sg_parse_plain_link(cursor, frame->kind == SG_FRAME_IP);

    if (!link && frame->kind == SG_FRAME_ETHERNET)
        link = sg_parse_link(cursor);
    sg_parse(cursor, link, frame->length, packet);
}

/* In place: returning the struct would copy it again right after its small stores, which stalls. */
static inline void begin(struct sg_work *work, const struct sg_local *local,
                         const struct sg_packet *packet, uint64_t now_ns)
{
    *work = (struct sg_work){.packet = *packet, .tables = &local->tables};
    sg_work_begin(work, &local->control, 0, now_ns);
}

enum sg_reason sg_local_arrive(struct sg_local *local, const struct sg_packet *packet,
                               uint64_t now_ns)
{
    struct sg_work work;

    begin(&work, local, packet, now_ns);

    struct sg_flow *flow = NULL;
    enum sg_reason reason = sg_judge_at_once(&work, &local->control, &flow);

    if (reason == SG_UNDECIDED)
        reason = sg_judge_afresh(&work, &local->control, flow);
    sg_note_fragment(&work, &local->control, reason);
    sg_enforce(&local->control, &local->cpu, reason);
    return reason;
}

void sg_local_leave(struct sg_local *local, const struct sg_packet *packet, uint64_t now_ns)
{
    struct sg_work work;

    begin(&work, local, packet, now_ns);
    local->cpu.stats.counters[SG_COUNT_EGRESS]++;
    sg_leave(&work, &local->control);
}

bool sg_local_is_answer(const struct sg_local *local, const struct sg_packet *packet,
                        uint64_t now_ns)
{
    if (packet->kind == SG_PACKET_ICMP_ERROR)
        return sg_tables_flow(&local->tables, &packet->quoted);
    if (packet->kind != SG_PACKET_FLOW)
        return false;

    struct sg_work work;

    begin(&work, local, packet, now_ns);

    const struct sg_flow *flow = sg_flow_find(&work, &local->control, &work.packet.key);

    if (flow && !sg_flow_over(flow, &work))
        return false;
    sg_key_reverse(&work.packet.key);
    flow = sg_flow_find(&work, &local->control, &work.packet.key);
    return flow && !sg_flow_over(flow, &work);
}
