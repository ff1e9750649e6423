#include "model/samples.h"

#include <errno.h>
#include <math.h>

#include "base/error.h"

int sg_samples_check(const struct sg_samples *samples)
{
    double total = 0;

    if (!samples->count || !samples->width || samples->count > UINT32_MAX)
        return sg_fail(EINVAL, "cannot train on %zu rows of %zu features; check the training data",
                       samples->count, samples->width);
    if (samples->classes < 2)
        return sg_fail(EINVAL, "the training rows have one class; add rows of another");
    for (size_t row = 0; row < samples->count; row++) {
        float weight = samples->weights ? samples->weights[row] : 1;

        if (samples->labels[row] >= samples->classes || !isfinite(weight) || weight < 0)
            return sg_fail(EINVAL, "training row %zu has class %u of %u and weight %g; correct it",
                           row + 1, samples->labels[row], samples->classes, weight);
        total += weight;
    }
    return total > 0 ? 0 : sg_fail(EINVAL, "every training row has weight 0; give some a weight");
}
