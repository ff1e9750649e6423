/*
 * Writes a day of a site's benign traffic as a capture of headers: benign_day OUT [SEED [HOURS]].
 * OUT may be "-". It is test data for false alarms; no model is trained on it. See docs/lab.md.
 */
#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "tests/support/day_site.h"

#define HOURS_A_DAY 24
#define DAY (HOURS_A_DAY * SG_DAY_HOUR)
/* Visits are planned a second at a time. */
#define STEP 1.0
#define MAX_HABITS 64

struct tally {
    const struct sg_day_habit *habit;
    uint64_t flows;
};

/* The share of a day's visits that falls in the step at `time`. */
static double share(enum sg_day_rhythm rhythm, double time)
{
    static const uint8_t weights[][HOURS_A_DAY] = {
        [SG_DAY_PUBLIC] = {3, 2, 1, 1, 1, 2, 3, 5, 7, 9, 9, 9, 9, 9, 9, 9, 8, 8, 8, 9, 9, 8, 6, 4},
        [SG_DAY_OFFICE] = {[6] = 1, 4, 12, 20, 20, 18, 11, 15, 20, 19, 15, 9, 4, 2, 1, 1},
        [SG_DAY_EVENING] = {2, 1, [17] = 2, 4, 5, 5, 5, 4, 3},
        [SG_DAY_NIGHT] = {[1] = 1, 1, 1},
    };
    const double news = 12.1 * SG_DAY_HOUR, fading = 300;
    int total = 0;

    if (rhythm == SG_DAY_STEADY)
        return STEP / DAY;
    if (rhythm == SG_DAY_NEWSFLASH)
        return time < news ? 0 : STEP / fading * exp((news - time) / fading);
    for (int hour = 0; hour < HOURS_A_DAY; hour++)
        total += weights[rhythm][hour];
    return weights[rhythm][(int)(time / SG_DAY_HOUR)] * STEP / SG_DAY_HOUR / total;
}

static void arrive_at_random(struct sg_day *day, const struct sg_day_habit *habit, double time)
{
    double rate = habit->actors * habit->visits * share(habit->rhythm, time) / STEP, offset = 0;

    while (rate > 0 && (offset -= log1p(-sg_random_unit(&day->random)) / rate) < STEP)
        habit->visit(day, time + offset, sg_random_below(&day->random, habit->actors));
}

/* Each actor keeps a phase of its own, and wakes a little late. */
static void arrive_on_time(struct sg_day *day, const struct sg_day_habit *habit, double time)
{
    double period = DAY / habit->visits;

    for (uint32_t actor = 0; actor < habit->actors; actor++) {
        struct sg_random own = {day->seed << 32 | (uint32_t)habit->visits << 12 | actor};
        double phase = period * sg_random_unit(&own);
        double due = phase + period * ceil((time - phase) / period);

        if (due < time + STEP)
            habit->visit(day, due + sg_day_around(day, 0.001, 0.2), actor);
    }
}

static int live(struct sg_day *day, struct tally *tallies, double seconds)
{
    for (int step = 0; step < seconds / STEP; step++) {
        for (struct tally *tally = tallies; tally->habit; tally++) {
            uint64_t before = day->flows;

            if (tally->habit->rhythm == SG_DAY_CLOCKWORK)
                arrive_on_time(day, tally->habit, step * STEP);
            else
                arrive_at_random(day, tally->habit, step * STEP);
            tally->flows += day->flows - before;
        }

        int result = sg_day_wire_flush(&day->wire, (step + 1) * STEP);

        if (result)
            return result;
    }
    return sg_capture_writer_finish(day->wire.writer, SG_LINK_ETHERNET);
}

static double number(const char *text, double most)
{
    char *end;
    double value = strtod(text, &end);

    if (end == text || *end || !(value >= 0 && value <= most))
        errx(2, "'%s': give a number from 0 to %.0f", text, most);
    return value;
}

int main(int argc, char **argv)
{
    const struct sg_day_habit *lists[] = {sg_day_inbound, sg_day_outbound};
    struct tally tallies[MAX_HABITS + 1] = {0}, *tally = tallies;

    if (argc < 2 || argc > 4)
        errx(2, "usage: benign_day OUT [SEED [HOURS]]");

    uint64_t seed = argc > 2 ? number(argv[2], UINT32_MAX) : 1;
    double hours = argc > 3 ? number(argv[3], HOURS_A_DAY) : HOURS_A_DAY;
    struct sg_day day = {.seed = seed, .random = {seed}};

    for (size_t i = 0; i < SG_COUNT(lists); i++)
        for (const struct sg_day_habit *habit = lists[i]; habit->name; habit++)
            (tally++)->habit = habit;
    if (sg_capture_writer_open(strcmp(argv[1], "-") ? argv[1] : "/dev/stdout", &day.wire.writer) ||
        live(&day, tallies, hours * SG_DAY_HOUR))
        errx(1, "%s", sg_error_message());
    for (tally = tallies; tally->habit; tally++)
        fprintf(stderr, "%9" PRIu64 "  %s\n", tally->flows, tally->habit->name);
    fprintf(stderr, "%9" PRIu64 "  flows in all, in %" PRIu64 " packets\n", day.flows,
            day.wire.written);
    sg_day_wire_cleanup(&day.wire);
    return 0;
}
