#include "tests/support/blobs.h"

#include "base/random.h"

struct sg_samples sg_blobs_make(struct sg_blobs *blobs, unsigned classes, uint64_t seed)
{
    struct sg_random random = {seed};

    for (size_t row = 0; row < SG_BLOB_ROWS; row++) {
        blobs->labels[row] = row % classes;
        for (size_t i = 0; i < SG_BLOB_WIDTH; i++)
            blobs->rows[row * SG_BLOB_WIDTH + i] =
                (float)(0.3 * sg_random_unit(&random) + (i == row % classes ? 0.7 : 0));
    }
    return (struct sg_samples){blobs->rows,   SG_BLOB_ROWS, SG_BLOB_WIDTH,
                               blobs->labels, classes,      NULL};
}

size_t sg_blobs_hits(const struct sg_samples *samples, const float *scores, float sign)
{
    size_t hits = 0;

    for (size_t row = 0; row < samples->count; row++, scores += samples->classes) {
        size_t best = 0;

        for (size_t label = 1; label < samples->classes; label++)
            best = sign * scores[label] > sign * scores[best] ? label : best;
        hits += best == samples->labels[row];
    }
    return hits;
}
