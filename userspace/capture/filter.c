#include "capture/filter.h"

#include <errno.h>
#include <pcap/pcap.h>
#include <string.h>

#include "base/error.h"
#include "capture/format.h"

struct program {
    uint16_t link_type;
    struct bpf_program code; /* empty if the expression does not fit the link type */
};

struct sg_filter {
    char *expression;
    struct program *programs;
    size_t count, capacity;
};

/* libpcap translates a file's link type only when it opens a file, so it is shown a header. */
static int compile(const char *expression, uint16_t link_type, struct bpf_program *code)
{
    struct sg_pcap_header header = sg_pcap_header(SG_PCAP_MICROSECONDS, link_type);
    SG_AUTO(fclose) FILE *file = fmemopen(&header, sizeof(header), "r");
    char cause[PCAP_ERRBUF_SIZE] = "out of memory";
    pcap_t *pcap = file ? pcap_fopen_offline(file, cause) : NULL;
    int result = 0;

    if (!pcap)
        return sg_fail(EINVAL, "cannot compile a filter: %s", cause);
    file = NULL; /* pcap_close() closes it */
    /* Unoptimised, because the optimiser calls an expression that never matches an error. */
    if (pcap_compile(pcap, code, expression, 0, PCAP_NETMASK_UNKNOWN))
        result = sg_fail(EINVAL, "the filter '%.200s' is wrong: %s; see 'man pcap-filter'",
                         expression, pcap_geterr(pcap));
    pcap_close(pcap);
    return result;
}

static const struct bpf_program *code_for(struct sg_filter *filter, uint16_t link_type)
{
    for (size_t i = 0; i < filter->count; i++)
        if (filter->programs[i].link_type == link_type)
            return &filter->programs[i].code;

    struct program program = {.link_type = link_type};

    if (compile(filter->expression, link_type, &program.code))
        program.code = (struct bpf_program){0};
    filter->programs =
        sg_grow(filter->programs, &filter->capacity, filter->count + 1, sizeof(program));
    filter->programs[filter->count] = program;
    return &filter->programs[filter->count++].code;
}

int sg_filter_new(const char *expression, struct sg_filter **out)
{
    if (strlen(expression) > SG_FILTER_MAX_LENGTH)
        return sg_fail(E2BIG, "a filter is longer than the limit of %d characters; shorten it",
                       SG_FILTER_MAX_LENGTH);

    SG_AUTO(sg_filter) struct sg_filter *filter = sg_alloc(1, sizeof(*filter));

    filter->expression = sg_format("%s", expression);
    /* Between them, these two link types know every keyword of use here. */
    if (!code_for(filter, SG_LINK_SLL2)->bf_insns && !code_for(filter, SG_LINK_ETHERNET)->bf_insns)
        return -EINVAL;
    *out = SG_TAKE(filter);
    return 0;
}

void sg_filter_free(struct sg_filter *filter)
{
    for (size_t i = 0; i < filter->count; i++)
        pcap_freecode(&filter->programs[i].code);
    free(filter->programs);
    free(filter->expression);
    free(filter);
}

bool sg_filter_matches(struct sg_filter *filter, const struct sg_capture_packet *packet)
{
    const struct sg_frame *frame = &packet->frame;
    struct pcap_pkthdr header = {.caplen = packet->captured, .len = packet->length};
    uint16_t link_type = packet->link_type;
    const uint8_t *data = packet->data;

    /* libpcap cannot filter NFLOG, and would need the writer's byte order for NULL. */
    if ((link_type == SG_LINK_NULL || link_type == SG_LINK_NFLOG) && frame->kind == SG_FRAME_IP) {
        link_type = SG_LINK_RAW;
        data = frame->data;
        header.caplen = frame->captured;
    }

    const struct bpf_program *code = code_for(filter, link_type);

    return code->bf_insns && pcap_offline_filter(code, &header, data);
}
