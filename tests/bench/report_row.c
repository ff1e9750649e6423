/* Lets harness.sh report through harness.h. */
#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "tests/bench/harness.h"

enum argument {
    WORK = 1,
    UNIT,
    BETTER,
    TARGET,
    OURS,
    PEER_NAME,
    PEERS,
    ARGUMENT_COUNT
};

static size_t read_figures(char *text, double *figures)
{
    size_t count = 0;

    for (char *word = strtok(text, " "), *end; word && count < SG_BENCH_MAX_ROUNDS;
         word = strtok(NULL, " ")) {
        figures[count++] = strtod(word, &end);
        if (*end)
            sg_bench_require(sg_fail(EINVAL, "'%s' is no figure; print one number a round", word));
    }
    return count;
}

int main(int argc, char **argv)
{
    double ours[SG_BENCH_MAX_ROUNDS], peers[SG_BENCH_MAX_ROUNDS];
    bool has_peer = argc == ARGUMENT_COUNT;

    if (argc == 3) {
        sg_bench_skip(argv[1], argv[2]);
        return 0;
    }
    size_t rounds = has_peer || argc == PEER_NAME ? read_figures(argv[OURS], ours) : 0;

    if (!rounds || (has_peer && read_figures(argv[PEERS], peers) != rounds)) {
        sg_note(
            "usage: report_row WORK (REASON | UNIT higher|lower TARGET FIGURES [PEER FIGURES])");
        return 2;
    }
    struct sg_bench_row row = {
        .work = argv[WORK],
        .unit = argv[UNIT],
        .peer.name = has_peer ? argv[PEER_NAME] : NULL,
        .higher_is_better = !strcmp(argv[BETTER], "higher"),
        .target = strtod(argv[TARGET], NULL),
    };

    sg_bench_report(&row, ours, has_peer ? peers : NULL, rounds);
    return 0;
}
