#include "learning/repertoire.h"

#include <math.h>
#include <string.h>

#define FUNNEL_SESSIONS 4

#define PLAY(...)                                                                                  \
    repertoire->play(repertoire->context, repertoire->trace, &(struct sg_variant){__VA_ARGS__})

/* Spread evenly over the logarithm. */
static double draw_between(struct sg_random *random, double least, double most)
{
    return least * pow(most / least, sg_random_unit(random));
}

/*
 * Funnelled, many clients of one scripted service would be a flood; a browser's sessions are not.
 */
static bool has_many_services(const struct sg_trace *trace)
{
    size_t sessions = 0, changes = 0;
    const struct sg_trace_flow *last = NULL;

    for (const struct sg_trace_flow *flow = trace->flows; flow < trace->flows + trace->flow_count;
         flow++) {
        if (!flow->session)
            continue;
        sessions++;
        changes += last && !sg_address_equal(&last->key.destination, &flow->key.destination);
        last = flow;
    }
    return sessions >= FUNNEL_SESSIONS && 4 * changes > sessions;
}

static struct sg_disguise draw_disguise(struct sg_random *random, bool flood)
{
    static const enum sg_dress dresses[] = {SG_DRESS_SYN, SG_DRESS_UDP, SG_DRESS_UDP,
                                            SG_DRESS_ACK, SG_DRESS_OWN, SG_DRESS_SYN_ACK};
    static const uint16_t ranges[][2] = {{1, 1023}, {1, 65535}, {1024, 31744}, {32768, 32768}};
    const uint16_t *range = ranges[sg_random_below(random, SG_COUNT(ranges))];
    enum sg_dress dress = dresses[sg_random_below(random, SG_COUNT(dresses) - !flood)];
    bool sized = sg_random_below(random, 6) < (dress == SG_DRESS_UDP ? 4 : 1);
    struct sg_disguise disguise = {.dress = dress, .first_port = range[0], .port_count = range[1]};

    disguise.size = sized ? (uint16_t)draw_between(random, 4, flood ? 3000 : 400) : 0;
    disguise.ports = flood && sg_random_below(random, 2) ? SG_PORTS_RANDOM : SG_PORTS_RENAMED;
    disguise.scattered = !sg_random_below(random, 3);
    disguise.seed = sg_random_next(random);
    return disguise;
}

static bool is_of_sessions(const struct sg_trace *trace)
{
    size_t sessions = 0;

    for (size_t i = 0; i < trace->flow_count; i++)
        sessions += trace->flows[i].attack && trace->flows[i].session;
    return 2 * sessions > trace->attack_count;
}

void sg_vary_benign(const struct sg_repertoire *repertoire)
{
    struct sg_random *random = repertoire->random;

    PLAY(.outage = true);
    for (int i = 0; i < 2; i++) {
        struct sg_disguise disguise = draw_disguise(random, false);

        disguise.dress = SG_DRESS_OWN;
        PLAY(.cut = i ? SG_CUT_ANSWERS : SG_CUT_NONE, .disguise = disguise);
        PLAY(.skipped = draw_between(random, 0.02, 0.7));
    }
    for (enum sg_cut cut = 0; cut <= SG_CUT_STARTERS; cut++)
        PLAY(.cut = cut, .haste = draw_between(random, 2, 50));
    for (int i = 0; i < 2 && has_many_services(repertoire->trace); i++)
        PLAY(.funnel = true, .stretch = draw_between(random, 0.05, 5));
    PLAY(.stretch = draw_between(random, 0.1, 0.5));
    PLAY(.stretch = draw_between(random, 3, 60));
    PLAY(.stretch = draw_between(random, 60, 6000));
}

/* So few of the scan's flows that the host's others are between a fifth and two thirds. */
static void scan_amid_own_traffic(const struct sg_repertoire *whole,
                                  const struct sg_trace *background)
{
    const struct sg_trace *trace = whole->trace;
    struct sg_trace begun = *trace;
    size_t flows =
        (size_t)(draw_between(whole->random, 0.5, 4) * (double)background->flow_count / 2);

    for (begun.packet_count = 1; begun.packet_count < trace->packet_count; begun.packet_count++)
        if (trace->flows[trace->packets[begun.packet_count].flow].rank > flows + SG_FIRST_PROBES)
            break;
    whole->play(whole->context, &begun,
                &(struct sg_variant){.background = background,
                                     .onto_attacker = true,
                                     .stretch = draw_between(whole->random, 1, 100)});
}

void sg_vary_attack(const struct sg_repertoire *repertoire, const char *class,
                    const struct sg_trace *background)
{
    bool flood = !strcmp(class, SG_FLOOD_CLASS), scan = strstr(class, "scan");
    bool of_packets = (scan || flood) && !is_of_sessions(repertoire->trace);
    struct sg_random *random = repertoire->random;

    PLAY(.cut = SG_CUT_ANSWERS);
    /* A slow scan is a scan, but a slow flood is no flood. */
    for (int i = 0; i < (scan || flood ? 3 : 6); i++)
        PLAY(.cut = scan && i == 1 ? SG_CUT_ANSWERS : SG_CUT_NONE,
             .stretch = draw_between(random, scan || flood ? 0.1 : 0.3,
                                     scan    ? 20000
                                     : flood ? 3
                                             : 4));
    /* The draws stand apart, since an initialiser's order is the compiler's choice. */
    for (int i = 0; i < 3 && of_packets; i++) {
        enum sg_cut cut = sg_random_below(random, 2) ? SG_CUT_ANSWERS : SG_CUT_NONE;
        double stretch = scan ? draw_between(random, 0.3, 300) : 0;

        PLAY(.cut = cut, .stretch = stretch, .disguise = draw_disguise(random, flood));
    }
    for (int i = 0; i < 6 && of_packets && flood; i++) {
        double haste = draw_between(random, 1, 100);

        PLAY(.cut = i % 2 ? SG_CUT_ANSWERS : SG_CUT_NONE, .haste = haste,
             .disguise = i < 4 ? (struct sg_disguise){0} : draw_disguise(random, true));
    }
    if (background->packet_count)
        PLAY(.background = background);
    if (background->packet_count && scan)
        scan_amid_own_traffic(repertoire, background);
}

bool sg_variant_suits(const struct sg_variant *variant, const struct sg_event *event, int class)
{
    const __u32 *row = event->features;

    /* Without any answer, a crowd cannot be told from a flood, nor a monitor from a sweep. */
    if (variant->outage)
        return row[SG_F_TARGET_SUSTAINED] <= SG_FIRST_FLOOD_FLOWS / 2 &&
               row[SG_F_SOURCE_NEAR_HOST] <= 50 && row[SG_F_PORT_HOSTS] <= 2 * SG_FIRST_PROBES;
    /* On a faster link, one direction of a tunnel would be a flood. */
    if (variant->haste)
        return event->view == SG_VIEW_STREAM &&
               (class != SG_BENIGN || row[SG_F_TCP] || row[SG_F_REPLIED]);
    /* A crowd that is sped up would be a flood. */
    if (class == SG_BENIGN && variant->stretch && variant->stretch < 1 &&
        row[SG_F_TARGET_SUSTAINED] > SG_FIRST_FLOOD_FLOWS)
        return false;
    /* A host that tries port after port is told from a scanner by which ports they are. */
    if (class == SG_BENIGN && variant->disguise.ports && row[SG_F_SOURCE_NEW_PORT] > 40 &&
        row[SG_F_SOURCE_FLOWS] > SG_INNOCENT_PROBES)
        return false;
    if (variant->funnel)
        return event->view == SG_VIEW_SESSION;
    /* What an attacker's own host does besides is judged with the attack, and has no label. */
    return class != SG_BENIGN || !variant->onto_attacker;
}
