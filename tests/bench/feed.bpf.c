/*
 * A test run repeats one frame, which flatters caches and branches. `feed` overwrites it with the
 * next of a million and jumps to the program under test. Here are also the small peers.
 */
#include "tests/bench/feed.h"
#include "bpf/entry.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, FEED_FRAMES);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct feed_frame));
} frames SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
    __uint(max_entries, 2 * FEED_SUBJECTS);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} subjects SEC(".maps");

struct counters {
    __u64 packets, bytes;
};

/* As many entries as siamgate's flow table. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1 << 20);
    __uint(key_size, sizeof(struct sg_key));
    __uint(value_size, sizeof(struct counters));
} lru SEC(".maps");

SEC("xdp.frags")
int feed(struct xdp_md *context)
{
    struct feed_buffer *buffer = (void *)(long)context->data;

    if ((void *)(buffer + 1) > (void *)(long)context->data_end)
        return FEED_FAILED;
    const struct feed_frame *frame = sg_map_slot(&frames, buffer->next++);
    struct sg_control *control = sg_map_slot(&sg_control, 0);

    if (!frame || !control)
        return FEED_FAILED;
    __builtin_memcpy(buffer->headers, frame->headers, sizeof(frame->headers));
    if (frame->time_ns && frame->time_ns != control->test_clock_ns)
        control->test_clock_ns = frame->time_ns;
    bpf_tail_call(context, &subjects, 2 * buffer->subject + frame->leaving);
    return FEED_FAILED;
}

SEC("xdp.frags")
int empty(void)
{
    return XDP_PASS;
}

/* Packets and bytes for each flow, and nothing else: no clock, no verdict. */
SEC("xdp.frags")
int count_in_lru(struct xdp_md *frame)
{
    struct sg_packet packet = {0};
    struct sg_cursor cursor = SG_CURSOR(frame);

    if (!sg_parse_common(cursor, false, cursor.end - cursor.at, &packet))
        return XDP_PASS;

    struct counters *counters = bpf_map_lookup_elem(&lru, &packet.key);

    if (counters) {
        __sync_fetch_and_add(&counters->packets, 1);
        __sync_fetch_and_add(&counters->bytes, packet.payload);
    } else {
        bpf_map_update_elem(&lru, &packet.key, &(struct counters){1, packet.payload}, BPF_NOEXIST);
    }
    return XDP_PASS;
}

/* What siamgate's tc program does with TCP and UDP. An XDP program cannot jump to one of another
 * type. */
SEC("xdp.frags")
int leave(struct xdp_md *frame)
{
    struct sg_work work = {0};
    struct sg_control *control = SG_SLOT(&work, control, 0);
    struct sg_cpu *cpu = SG_SLOT(&work, cpus, 0);
    struct sg_cursor cursor = SG_CURSOR(frame);

    if (!control || !cpu || !sg_parse_common(cursor, false, cursor.end - cursor.at, &work.packet))
        return XDP_PASS;
    cpu->stats.counters[SG_COUNT_EGRESS]++;
    sg_now_ns(cpu);
    sg_work_begin(&work, control, 0, control->test_clock_ns);
    sg_leave_common(&work, control);
    return XDP_PASS;
}
