/* Each program scores all rows with the same model in another form, and sums the margins. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>
#include <live_forest.h>
#include <scoring_compiled.h>
#include <scoring_nested.h>

#include "tests/bench/scoring.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct sg_live_forest forest;
/* The spare rows are the room that the live walker wants after the last. */
__u32 rows[SCORING_ROWS + SG_LIVE_FEATURE_SLOTS][SCORING_FEATURES];
struct model_row keys[SCORING_ROWS];
__s32 exit_floor;
__s64 total;

static long score_live(__u32 row, void *context __attribute__((unused)))
{
    total += sg_live_forest_score(&forest, rows[row % SCORING_ROWS], exit_floor);
    return 0;
}

static long score_nested(__u32 row, void *context __attribute__((unused)))
{
    total += nested_ifs_score(rows[row % SCORING_ROWS]);
    return 0;
}

static long score_compiled(__u32 row, void *context __attribute__((unused)))
{
    struct model_margins margins = {0};

    model_score(&keys[row % SCORING_ROWS], &margins);
    total += margins.of[0] >> __builtin_ctzll(MODEL_ONE / SG_MARGIN_ONE);
    return 0;
}

SEC("xdp")
int live(void)
{
    return bpf_loop(SCORING_ROWS, score_live, NULL, 0) < 0;
}

SEC("xdp")
int nested(void)
{
    return bpf_loop(SCORING_ROWS, score_nested, NULL, 0) < 0;
}

SEC("xdp")
int compiled(void)
{
    return bpf_loop(SCORING_ROWS, score_compiled, NULL, 0) < 0;
}
