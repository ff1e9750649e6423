/* A list of labelled captures. */
#include "learning/labels.h"
#include "tests/support/text_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SG_AUTO(sg_labels) struct sg_labels labels = {0};
    SG_AUTO(free) char *path = sg_format("%s", sg_text_file(data, size));

    sg_labels_read(&path, 1, &labels);
    for (size_t i = 0; i < labels.count; i++)
        if (labels.items[i].class >= labels.class_count ||
            !sg_class_name_valid(labels.classes[labels.items[i].class]))
            abort();
    return 0;
}
