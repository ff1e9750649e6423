/* Whatever the model reader accepts must be safe to evaluate and to compile. */
#include "compiler/emit.h"
#include "compiler/live_tables.h"

/* A few bytes can ask for millions of words of categories, which only cost time to print. */
#define MAX_PRINTED_WORDS 1000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct sg_live_forest forest;
    SG_AUTO(sg_ensemble) struct sg_ensemble *ensemble = NULL;
    struct sg_layout layout;

    if (sg_ensemble_parse(data, size, &ensemble))
        return 0;
    SG_AUTO(free) float *row = sg_alloc(ensemble->feature_count, sizeof(*row));
    SG_AUTO(free) double *margins = sg_alloc(ensemble->output_count, sizeof(*margins));

    sg_ensemble_margins(ensemble, row, margins);
    sg_live_forest_fill(ensemble, &forest);
    if (!sg_layout_choose(ensemble, &layout) && ensemble->set_words <= MAX_PRINTED_WORDS)
        sg_emit(stdout, ensemble, &layout, SG_EMIT_DEFAULT_NAME);
    return 0;
}
