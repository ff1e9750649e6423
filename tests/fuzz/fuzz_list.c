/* List files, and the files of manual entries. */
#include <string.h>

#include "base/memory.h"
#include "daemon/manual.h"
#include "tests/support/text_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SG_AUTO(sg_prefixes) struct sg_prefixes list = {0};
    SG_AUTO(sg_manual) struct sg_manual manual = {0};
    const char *path = sg_text_file(data, size);

    sg_prefixes_read(&list, path);
    sg_prefixes_sort(&list);
    for (size_t i = 0; i < list.count; i++) {
        char text[SG_ADDRESS_TEXT];
        struct sg_prefix again;

        if (sg_prefix_parse(sg_prefix_text(&list.items[i], text), &again) ||
            sg_prefix_compare(&again, &list.items[i]))
            abort();
    }
    if (!sg_manual_load("/", path, 1, &manual) &&
        sg_manual_add(&manual, &list, (struct sg_manual_terms){1, "x", true}, 1) >= 0 &&
        sg_manual_remove(&manual, &list) < list.count)
        abort();
    return 0;
}
