#include "replay/summary.h"

#include <string.h>
#include <sys/param.h>

#include "base/random.h"

#define FIRST_STEP_SHIFT 16

struct sg_summary *sg_summary_new(char *const *paths, size_t count)
{
    struct sg_summary *summary = sg_alloc(1, sizeof(*summary));

    summary->step_shift = FIRST_STEP_SHIFT;
    summary->captures = sg_alloc(count, sizeof(*summary->captures));
    summary->capture_count = count;
    for (size_t i = 0; i < count; i++)
        summary->captures[i].path = paths[i];
    return summary;
}

void sg_summary_free(struct sg_summary *summary)
{
    for (size_t i = 0; i < summary->capture_count; i++)
        free(summary->captures[i].error);
    free(summary->captures);
    free(summary);
}

void sg_summary_widen_steps(struct sg_summary *summary)
{
    for (size_t row = 0; row < SG_COUNT(summary->steps); row++) {
        uint64_t *steps = summary->steps[row];

        for (size_t i = 0; i < SG_SUMMARY_STEPS; i++)
            steps[i] = 2 * i < SG_SUMMARY_STEPS ? steps[2 * i] + steps[2 * i + 1] : 0;
    }
    summary->step_shift++;
}

/* The index entry of the incident: its attack's number plus one, or a free entry. */
static uint16_t *find_entry(struct sg_summary *summary, uint64_t incident)
{
    size_t at = sg_random_below(&(struct sg_random){incident}, SG_COUNT(summary->index));

    while (summary->index[at] &&
           summary->attacks[summary->index[at] - 1].alert.incident != incident)
        at = (at + 1) % SG_COUNT(summary->index);
    return &summary->index[at];
}

static void count_class(struct sg_summary *summary, const char *name)
{
    size_t i = 0;

    while (i < summary->class_count && strcmp(summary->classes[i].name, name) != 0)
        i++;
    if (i == SG_SUMMARY_CLASSES)
        return;
    memcpy(summary->classes[i].name, name, SG_CLASS_NAME_SIZE);
    summary->classes[i].attacks++;
    summary->class_count = MAX(summary->class_count, i + 1);
}

void sg_summary_alert(struct sg_summary *summary, const struct sg_alert *alert, uint64_t time_ns,
                      uint64_t played_ns)
{
    uint16_t *entry = find_entry(summary, alert->incident);
    const struct sg_key *key = &alert->event->key;

    if (!*entry) {
        if (summary->attack_count == SG_SUMMARY_ATTACKS) {
            summary->unlisted_alerts++;
            return;
        }
        *entry = ++summary->attack_count;
        summary->attacks[*entry - 1] =
            (struct sg_attack){.key = *key, .first_ns = time_ns, .first_played_ns = played_ns};
        count_class(summary, alert->class);
    }

    struct sg_attack *attack = &summary->attacks[*entry - 1];

    if (!attack->alerts++ || alert->response > attack->alert.response) {
        attack->alert = *alert;
        attack->alert.event = NULL;
    }
    attack->many_targets |= !sg_address_equal(&key->destination, &attack->key.destination);
    attack->many_ports |= key->protocol != attack->key.protocol ||
                          sg_key_service(key) != sg_key_service(&attack->key);
    attack->last_ns = time_ns;
    attack->last_played_ns = played_ns;
}

static int by_time(const void *left, const void *right)
{
    const struct sg_attack *a = *(const struct sg_attack **)left,
                           *b = *(const struct sg_attack **)right;

    return (a > b) - (a < b);
}

static int by_size(const void *left, const void *right)
{
    const struct sg_attack *a = *(const struct sg_attack **)left,
                           *b = *(const struct sg_attack **)right;

    return a->alerts == b->alerts ? by_time(left, right) : a->alerts < b->alerts ? 1 : -1;
}

size_t sg_summary_largest(const struct sg_summary *summary, const struct sg_attack **chosen,
                          size_t limit)
{
    const size_t size = sizeof(const struct sg_attack *);
    SG_AUTO(free) const struct sg_attack **all = sg_alloc(summary->attack_count, size);
    size_t count = MIN(limit, summary->attack_count);

    for (size_t i = 0; i < summary->attack_count; i++)
        all[i] = &summary->attacks[i];
    qsort(all, summary->attack_count, size, by_size);
    qsort(all, count, size, by_time);
    memcpy(chosen, all, count * size);
    return count;
}
