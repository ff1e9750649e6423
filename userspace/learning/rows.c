#include "learning/rows.h"

#include <math.h>
#include <string.h>

#include "base/progress.h"
#include "base/random.h"
#include "cascade/features.h"
#include "datapath/local.h"

/* Rows of one variant and view. Without a cap the longest captures would teach everything. */
#define BENIGN_ROWS 64
#define ATTACK_ROWS 32
/* Before these an attack cannot be told from a visit: flows of a source, of a target, sessions. */
#define FIRST_PROBES 6
#define FIRST_FLOOD_FLOWS 100
#define FIRST_SESSIONS 4
#define FIRST_GUESSES 5
/* Up to these it is a visit: anyone tries a few ports, or gets a password wrong a few times. */
#define INNOCENT_PROBES 4
#define INNOCENT_GUESSES 2
#define FIRST_FLOOD_SESSIONS 30
/* A background that is much longer than this would cost more time than it teaches. */
#define BACKGROUND_PACKETS 20000

#define VIEWS (SG_VIEW_STREAM + 1)

const struct sg_sizes sg_capture_sizes = {
    .flows = 1 << 15,
    .sources = 1 << 13,
    .targets = 1 << 12,
    .pairs = 1 << 14,
    .retries = 1 << 13,
    .blocks = 1 << 8,
};

const enum sg_feature sg_rate_features[SG_RATE_COUNT] = {
    SG_F_RATE,          SG_F_SOURCE_RECENT,    SG_F_SOURCE_SUSTAINED,
    SG_F_TARGET_RECENT, SG_F_TARGET_SUSTAINED, SG_F_PAIR_RECENT,
    SG_F_PAIR_SESSIONS, SG_F_PAIR_OPEN,
};

void sg_live_rows_cleanup(struct sg_live_rows *rows)
{
    free(rows->values);
    free(rows->classes);
    free(rows->captures);
    *rows = (struct sg_live_rows){0};
}

void sg_live_rows_add(struct sg_live_rows *rows, const float *values, uint32_t class,
                      uint32_t capture)
{
    size_t room = rows->capacity, needed = rows->count + 1;

    rows->values = sg_grow(rows->values, &room, needed, SG_FEATURE_COUNT * sizeof(float));
    room = rows->capacity;
    rows->classes = sg_grow(rows->classes, &room, needed, sizeof(uint32_t));
    rows->captures = sg_grow(rows->captures, &rows->capacity, needed, sizeof(uint32_t));
    memcpy(rows->values + rows->count * SG_FEATURE_COUNT, values, SG_FEATURE_COUNT * sizeof(float));
    rows->classes[rows->count] = class;
    rows->captures[rows->count++] = capture;
}

struct run {
    struct sg_local *local;
    const struct sg_played *played;
    sg_checkpoint_handler *handler;
    void *context;
};

static void take_event(void *context, const struct sg_event *event)
{
    struct run *run = context;

    run->handler(run->context, event, run->played);
}

static void take_packet(void *context, const struct sg_played *played)
{
    struct run *run = context;

    run->played = played;
    if (sg_local_is_answer(run->local, &played->packet, played->time_ns))
        sg_local_leave(run->local, &played->packet, played->time_ns);
    else
        sg_local_arrive(run->local, &played->packet, played->time_ns);
}

void sg_checkpoints_of(const struct sg_trace *trace, const struct sg_variant *variant,
                       sg_checkpoint_handler *handler, void *context)
{
    struct run run = {.handler = handler, .context = context};
    SG_AUTO(sg_local) struct sg_local *local = sg_local_new(&sg_capture_sizes, 0, take_event, &run);
    struct sg_control *control = sg_local_tables(local)->control;

    run.local = local;
    control->no_budget = true;
    control->bands[control->forest].suspicious = INT32_MIN;
    sg_variant_play(trace, variant, take_packet, &run);
}

static bool shows_yet(const struct sg_event *event, const struct sg_trace_flow *flow, bool flood)
{
    const __u32 *row = event->features;

    if (event->view == SG_VIEW_STREAM)
        return true;
    if (event->view == SG_VIEW_SESSION && flood)
        return row[SG_F_PAIR_SESSIONS] >= FIRST_FLOOD_SESSIONS;
    if (event->view == SG_VIEW_SESSION)
        return row[SG_F_PAIR_TRIES] >= FIRST_GUESSES &&
               (row[SG_F_PAIR_SESSIONS] > row[SG_F_PAIR_OPEN] || row[SG_F_TURNS] > 2);
    if (flood)
        return row[SG_F_TARGET_SUSTAINED] >= FIRST_FLOOD_FLOWS;
    return sg_min(row[SG_F_SOURCE_FLOWS], flow->rank + 1) >= FIRST_PROBES;
}

static bool is_innocent(const struct sg_event *event)
{
    return event->view == SG_VIEW_SESSION ? event->features[SG_F_PAIR_TRIES] <= INNOCENT_GUESSES
                                          : event->features[SG_F_SOURCE_FLOWS] <= INNOCENT_PROBES;
}

int sg_class_of_checkpoint(const struct sg_labels *labels, const struct sg_label *label,
                           const struct sg_event *event, const struct sg_played *played)
{
    const char *class = labels->classes[label->class];
    bool scan = !strcmp(class, "portscan") || !strcmp(class, "pingscan");
    bool flood = !strcmp(class, SG_FLOOD_CLASS), opening = event->view == SG_VIEW_OPENING;

    /* A visitor's first packet cannot be told from the flood around it. */
    if (played->background && flood && opening)
        return -1;
    if (label->class == SG_BENIGN || played->background)
        return SG_BENIGN;
    if (!played->flow->attack || played->answer || (scan && !opening))
        return -1;
    /*
     * A session's opening is no scan and no flood of packets, whatever the session goes on to do.
     */
    if (!scan && opening && played->flow->session)
        return SG_BENIGN;
    return (int)label->class | (shows_yet(event, played->flow, flood) ? 0 : SG_TOO_EARLY);
}

/* A weighted sample without replacement (Efraimidis and Spirakis): the lowest keys win. */
struct reservoir {
    struct {
        double key;
        uint32_t class;
        float values[SG_FEATURE_COUNT];
    } entries[BENIGN_ROWS];
    size_t count, worst, offered;
};

struct collector {
    const struct sg_labels *labels;
    const struct sg_label *label;
    const unsigned *folds;
    struct sg_random random;
    struct reservoir reservoirs[3][VIEWS]; /* benign, attack, too early */
    struct sg_variant variant;
    float *peaks;
};

static bool is_class(const struct collector *collector, const char *name)
{
    return !strcmp(collector->labels->classes[collector->label->class], name);
}

/* An attack is decided early on. Benign rows matter where much is going on. */
static double weight_of(const struct sg_event *event, bool attack, size_t offered)
{
    const __u32 *row = event->features;

    if (event->view == SG_VIEW_STREAM)
        return 1.0 / row[SG_F_PACKETS];
    if (attack)
        return 1.0 / (double)(offered + 8);
    return (2.0 + sg_min(row[SG_F_SOURCE_FLOWS] + row[SG_F_PAIR_SESSIONS], 8)) /
           sqrt((double)offered + 32);
}

static bool suits(const struct sg_variant *variant, const struct sg_event *event, int class)
{
    const __u32 *row = event->features;

    /* Without any answer, a crowd cannot be told from a flood, nor a monitor from a sweep. */
    if (variant->outage)
        return row[SG_F_TARGET_SUSTAINED] <= FIRST_FLOOD_FLOWS / 2 &&
               row[SG_F_SOURCE_NEAR_HOST] <= 50 && row[SG_F_PORT_HOSTS] <= 2 * FIRST_PROBES;
    /* On a faster link, one direction of a tunnel would be a flood. */
    if (variant->haste)
        return event->view == SG_VIEW_STREAM &&
               (class != SG_BENIGN || row[SG_F_TCP] || row[SG_F_REPLIED]);
    /* A crowd that is sped up would be a flood. */
    if (class == SG_BENIGN && variant->stretch && variant->stretch < 1 &&
        row[SG_F_TARGET_SUSTAINED] > FIRST_FLOOD_FLOWS)
        return false;
    /* A host that tries port after port is told from a scanner by which ports they are. */
    if (class == SG_BENIGN && variant->disguise.ports && row[SG_F_SOURCE_NEW_PORT] > 40 &&
        row[SG_F_SOURCE_FLOWS] > INNOCENT_PROBES)
        return false;
    if (variant->funnel)
        return event->view == SG_VIEW_SESSION;
    /* What an attacker's own host does besides is judged with the attack, and has no label. */
    return class != SG_BENIGN || !variant->onto_attacker;
}

static void offer(void *context, const struct sg_event *event, const struct sg_played *played)
{
    struct collector *collector = context;
    int class = sg_class_of_checkpoint(collector->labels, collector->label, event, played);
    bool labelled =
        collector->label->class == SG_BENIGN || (played->flow->attack && !played->background);

    for (int i = 0; collector->peaks && labelled && i < SG_RATE_COUNT; i++)
        collector->peaks[i] =
            fmaxf(collector->peaks[i], (float)event->features[sg_rate_features[i]]);
    if (class > 0 && class & SG_TOO_EARLY && !is_class(collector, SG_FLOOD_CLASS) &&
        is_innocent(event))
        class = SG_BENIGN;
    if (class < 0 || !suits(&collector->variant, event, class))
        return;

    struct reservoir *pool =
        &collector->reservoirs[class & SG_TOO_EARLY ? 2 : class != SG_BENIGN][event->view];
    size_t room = collector->label->class == SG_BENIGN ? BENIGN_ROWS
                  : class && !(class & SG_TOO_EARLY)   ? ATTACK_ROWS
                                                       : ATTACK_ROWS / 4;
    double key =
        -log(1 - sg_random_unit(&collector->random)) / weight_of(event, class, pool->offered++);

    if (pool->count == room && key >= pool->entries[pool->worst].key)
        return;

    size_t place = pool->count < room ? pool->count++ : pool->worst;

    pool->entries[place].key = key;
    pool->entries[place].class = (uint32_t) class;
    sg_features_for_trees(event->features, pool->entries[place].values);
    for (size_t i = 0; i < pool->count; i++)
        if (pool->entries[i].key > pool->entries[pool->worst].key)
            pool->worst = i;
}

static void collect(struct collector *collector, const struct sg_trace *trace,
                    struct sg_variant variant, struct sg_live_rows *rows)
{
    memset(collector->reservoirs, 0, sizeof(collector->reservoirs));
    collector->variant = variant;
    sg_checkpoints_of(trace, &variant, offer, collector);
    for (int i = 0; i < 3 * VIEWS; i++) {
        const struct reservoir *pool = &collector->reservoirs[i / VIEWS][i % VIEWS];

        for (size_t j = 0; j < pool->count; j++)
            sg_live_rows_add(rows, pool->entries[j].values, pool->entries[j].class,
                             collector->label - collector->labels->items);
    }
}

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
    return sessions >= FIRST_SESSIONS && 4 * changes > sessions;
}

static struct sg_disguise draw_disguise(struct sg_random *random, bool flood)
{
    static const enum sg_dress dresses[] = {SG_DRESS_SYN, SG_DRESS_UDP, SG_DRESS_UDP,
                                            SG_DRESS_ACK, SG_DRESS_OWN, SG_DRESS_SYN_ACK};
    static const uint16_t ranges[][2] = {{1, 1023}, {1, 65535}, {1024, 31744}, {32768, 32768}};
    const uint16_t *range = ranges[sg_random_below(random, SG_COUNT(ranges))];
    enum sg_dress dress = dresses[sg_random_below(random, SG_COUNT(dresses) - !flood)];
    bool sized = sg_random_below(random, 6) < (dress == SG_DRESS_UDP ? 4 : 1);

    return (struct sg_disguise){
        .dress = dress,
        .size = sized ? (uint16_t)draw_between(random, 4, flood ? 3000 : 400) : 0,
        .ports = flood && sg_random_below(random, 2) ? SG_PORTS_RANDOM : SG_PORTS_RENAMED,
        .first_port = range[0],
        .port_count = range[1],
        .scattered = !sg_random_below(random, 3),
        .seed = sg_random_next(random),
    };
}

static bool is_of_sessions(const struct sg_trace *trace)
{
    size_t sessions = 0;

    for (size_t i = 0; i < trace->flow_count; i++)
        sessions += trace->flows[i].attack && trace->flows[i].session;
    return 2 * sessions > trace->attack_count;
}

static void collect_benign(struct collector *collector, const struct sg_trace *trace,
                           struct sg_live_rows *rows)
{
    for (enum sg_cut cut = 0; cut < SG_CUT_COUNT; cut++)
        collect(collector, trace, (struct sg_variant){.cut = cut}, rows);
    collector->peaks = NULL;
    collect(collector, trace, (struct sg_variant){.outage = true}, rows);
    for (int i = 0; i < 2; i++) {
        struct sg_disguise disguise = draw_disguise(&collector->random, false);

        disguise.dress = SG_DRESS_OWN;
        collect(collector, trace,
                (struct sg_variant){.cut = i ? SG_CUT_ANSWERS : SG_CUT_NONE, .disguise = disguise},
                rows);
        collect(collector, trace,
                (struct sg_variant){.skipped = draw_between(&collector->random, 0.02, 0.7)}, rows);
    }
    for (enum sg_cut cut = 0; cut <= SG_CUT_STARTERS; cut++)
        collect(collector, trace,
                (struct sg_variant){.cut = cut, .haste = draw_between(&collector->random, 2, 50)},
                rows);
    if (has_many_services(trace))
        for (int i = 0; i < 2; i++)
            collect(collector, trace,
                    (struct sg_variant){.funnel = true,
                                        .stretch = draw_between(&collector->random, 0.05, 5)},
                    rows);
    collect(collector, trace,
            (struct sg_variant){.stretch = draw_between(&collector->random, 0.1, 0.5)}, rows);
    collect(collector, trace,
            (struct sg_variant){.stretch = draw_between(&collector->random, 3, 60)}, rows);
    collect(collector, trace,
            (struct sg_variant){.stretch = draw_between(&collector->random, 60, 6000)}, rows);
}

/* Benign traffic of the attack's own fold only, so that no origin is in two. */
static int load_background(struct collector *collector, struct sg_trace *background)
{
    const struct sg_labels *labels = collector->labels;
    const struct sg_label *chosen = NULL;
    size_t candidates = 0;

    for (const struct sg_label *label = labels->items; label < labels->items + labels->count;
         label++)
        if (label->class == SG_BENIGN &&
            (!collector->folds || collector->folds[label - labels->items] ==
                                      collector->folds[collector->label - labels->items]) &&
            !sg_random_below(&collector->random, ++candidates))
            chosen = label;

    int result = chosen ? sg_trace_load(chosen, background) : 0;

    if (background->packet_count > BACKGROUND_PACKETS)
        background->packet_count = BACKGROUND_PACKETS;
    return result;
}

static int collect_attack(struct collector *collector, const struct sg_trace *trace,
                          struct sg_live_rows *rows)
{
    const char *class = collector->labels->classes[collector->label->class];
    bool flood = !strcmp(class, SG_FLOOD_CLASS), scan = strstr(class, "scan");
    SG_AUTO(sg_trace) struct sg_trace background = {0};
    struct sg_random *random = &collector->random;
    int result = load_background(collector, &background);

    collect(collector, trace, (struct sg_variant){0}, rows);
    collector->peaks = NULL;
    collect(collector, trace, (struct sg_variant){.cut = SG_CUT_ANSWERS}, rows);
    /* A slow scan is a scan, but a slow flood is no flood. */
    for (int i = 0; i < 3; i++) {
        double stretch = scan    ? draw_between(random, 0.1, 20000)
                         : flood ? draw_between(random, 0.1, 3)
                                 : draw_between(random, 0.3, 4);

        collect(collector, trace,
                (struct sg_variant){.cut = scan && i == 1 ? SG_CUT_ANSWERS : SG_CUT_NONE,
                                    .stretch = stretch},
                rows);
    }
    for (int i = 0; i < 3 && (scan || flood) && !is_of_sessions(trace); i++)
        collect(
            collector, trace,
            (struct sg_variant){.cut = sg_random_below(random, 2) ? SG_CUT_ANSWERS : SG_CUT_NONE,
                                .stretch = scan ? draw_between(random, 0.3, 300) : 0,
                                .disguise = draw_disguise(random, flood)},
            rows);
    for (int i = 0; i < 6 && flood && !is_of_sessions(trace); i++)
        collect(collector, trace,
                (struct sg_variant){.cut = i % 2 ? SG_CUT_ANSWERS : SG_CUT_NONE,
                                    .haste = draw_between(random, 1, 100),
                                    .disguise = i < 4 ? (struct sg_disguise){0}
                                                      : draw_disguise(random, true)},
                rows);
    if (background.packet_count)
        collect(collector, trace, (struct sg_variant){.background = &background}, rows);
    if (background.packet_count && scan) {
        /* So few of the scan's flows that the host's others are between a fifth and two thirds. */
        struct sg_trace begun = *trace;
        size_t flows = (size_t)(draw_between(random, 0.5, 4) * (double)background.flow_count / 2);

        for (begun.packet_count = 1; begun.packet_count < trace->packet_count; begun.packet_count++)
            if (trace->flows[trace->packets[begun.packet_count].flow].rank > flows + FIRST_PROBES)
                break;
        collect(collector, &begun,
                (struct sg_variant){.background = &background,
                                    .onto_attacker = true,
                                    .stretch = draw_between(random, 1, 100)},
                rows);
    }
    return result;
}

int sg_live_rows_collect(const struct sg_labels *labels, const unsigned *folds, uint64_t seed,
                         struct sg_live_rows *rows, float *peaks)
{
    SG_AUTO(free) struct collector *collector = sg_alloc(1, sizeof(*collector));
    struct sg_progress progress = sg_progress_start("Reading captures", labels->count);

    collector->labels = labels;
    collector->folds = folds;
    collector->random.state = seed;
    for (size_t i = 0; i < labels->count; i++) {
        SG_AUTO(sg_trace) struct sg_trace trace = {0};
        int result = sg_trace_load(&labels->items[i], &trace);

        collector->label = &labels->items[i];
        collector->peaks = peaks ? peaks + i * SG_RATE_COUNT : NULL;
        if (!result && collector->label->class == SG_BENIGN)
            collect_benign(collector, &trace, rows);
        else if (!result)
            result = collect_attack(collector, &trace, rows);
        if (result)
            return result;
        sg_progress_update(&progress, i + 1);
    }
    return 0;
}
