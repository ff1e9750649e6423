/* A table from its bytes to encoded rows: decompression, cells, numbers, layouts and labels. */
#include <math.h>

#include "tables/encoder.h"
#include "tables/table.h"
#include "tests/support/text_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SG_AUTO(sg_table) struct sg_table table = {0};
    SG_AUTO(sg_encoder) struct sg_encoder loaded = {0};
    json_auto_t *stored = json_object();

    if (sg_table_read(sg_text_file(data, size), &(struct sg_table_options){.paper = size % 2},
                      &table))
        return 0;

    SG_AUTO(sg_encoder)
    struct sg_encoder encoder = sg_encoder_fit(&table.data, &table.schema, SG_ENCODING_ONE_HOT);

    sg_encoder_save(&encoder, stored);
    if (table.data.classes > 1 && sg_encoder_load(stored, encoder.encoding, &loaded))
        abort();
    sg_encoder_recode(&encoder, &table.schema, &table.data);

    SG_AUTO(free) float *encoded = sg_encoder_apply(&encoder, &table.data);

    for (size_t i = 0; i < table.data.rows * encoder.width; i++)
        if (!isfinite(encoded[i]))
            abort();
    return 0;
}
