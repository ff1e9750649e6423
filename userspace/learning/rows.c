#include "learning/rows.h"

#include <math.h>
#include <string.h>

#include "base/progress.h"
#include "cascade/features.h"
#include "learning/repertoire.h"

/* Rows of one variant and view. Without a cap the longest captures would teach everything. */
#define BENIGN_ROWS 64
#define ATTACK_ROWS 32
/* A background that is much longer than this would cost more time than it teaches. */
#define BACKGROUND_PACKETS 20000

#define VIEWS (SG_VIEW_STREAM + 1)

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
    struct sg_live_rows *rows;
    float *peaks;
};

static const char *class_name(const struct collector *collector)
{
    return collector->labels->classes[collector->label->class];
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

static void offer(void *context, const struct sg_event *event, const struct sg_played *played)
{
    struct collector *collector = context;
    int class = sg_class_of_checkpoint(collector->labels, collector->label, event, played);
    bool labelled =
        collector->label->class == SG_BENIGN || (played->flow->attack && !played->background);

    for (int i = 0; collector->peaks && labelled && i < SG_RATE_COUNT; i++)
        collector->peaks[i] =
            fmaxf(collector->peaks[i], (float)event->features[sg_rate_features[i]]);
    if (class > 0 && class & SG_TOO_EARLY && strcmp(class_name(collector), SG_FLOOD_CLASS) != 0 &&
        sg_is_innocent(event))
        class = SG_BENIGN;
    if (class < 0 || !sg_variant_suits(&collector->variant, event, class))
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

static void collect(void *context, const struct sg_trace *trace, const struct sg_variant *planned)
{
    struct collector *collector = context;
    struct sg_variant variant = *planned;
    /* An attack that draws no answer looks the same with its answers cut. A visit does not. */
    bool one_way = collector->label->class == SG_BENIGN && variant.cut != SG_CUT_NONE &&
                   variant.cut != SG_CUT_START;

    variant.sighted = !one_way && sg_random_below(&collector->random, 2);
    memset(collector->reservoirs, 0, sizeof(collector->reservoirs));
    collector->variant = variant;
    sg_checkpoints_of(trace, &variant, offer, collector);
    for (int i = 0; i < 3 * VIEWS; i++) {
        const struct reservoir *pool = &collector->reservoirs[i / VIEWS][i % VIEWS];

        for (size_t j = 0; j < pool->count; j++)
            sg_live_rows_add(collector->rows, pool->entries[j].values, pool->entries[j].class,
                             collector->label - collector->labels->items);
    }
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

/* The peaks come from the forms in which a capture is also tested. */
static int collect_capture(struct collector *collector)
{
    SG_AUTO(sg_trace) struct sg_trace trace = {0};
    SG_AUTO(sg_trace) struct sg_trace background = {0};
    struct sg_repertoire repertoire = {&trace, &collector->random, collect, collector};
    bool benign = collector->label->class == SG_BENIGN;
    int result = sg_trace_load(collector->label, &trace)
                     ?: benign ? 0
                               : load_background(collector, &background);

    if (result)
        return result;
    for (enum sg_cut cut = 0; cut < (benign ? SG_CUT_COUNT : 1); cut++)
        collect(collector, &trace, &(struct sg_variant){.cut = cut});
    collector->peaks = NULL;
    if (benign)
        sg_vary_benign(&repertoire);
    else
        sg_vary_attack(&repertoire, class_name(collector), &background);
    return 0;
}

int sg_live_rows_collect(const struct sg_labels *labels, const unsigned *folds, uint64_t seed,
                         struct sg_live_rows *rows, float *peaks)
{
    SG_AUTO(free) struct collector *collector = sg_alloc(1, sizeof(*collector));
    struct sg_progress progress = sg_progress_start("Reading captures", labels->count);

    collector->labels = labels;
    collector->folds = folds;
    collector->rows = rows;
    collector->random.state = seed;
    for (size_t i = 0; i < labels->count; i++) {
        collector->label = &labels->items[i];
        collector->peaks = peaks ? peaks + i * SG_RATE_COUNT : NULL;

        int result = collect_capture(collector);

        if (result)
            return result;
        sg_progress_update(&progress, i + 1);
    }
    return 0;
}
