/* Whatever the model reader accepts must be safe to evaluate. */
#include "compiler/ensemble.h"
#include "compiler/live_tables.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct sg_live_forest forest;
    SG_AUTO(sg_ensemble) struct sg_ensemble *ensemble = NULL;

    if (sg_ensemble_parse(data, size, &ensemble))
        return 0;
    SG_AUTO(free) float *row = sg_alloc(ensemble->feature_count, sizeof(*row));
    SG_AUTO(free) double *margins = sg_alloc(ensemble->output_count, sizeof(*margins));

    sg_ensemble_margins(ensemble, row, margins);
    sg_live_forest_fill(ensemble, &forest);
    return 0;
}
