/* The configuration file, and the same text as an override. */
#include <string.h>

#include "config/config.h"
#include "tests/support/text_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void load(const struct sg_config_source *source)
{
    SG_AUTO(sg_config) struct sg_config *config = NULL;

    if (!sg_config_load(source, &config) && (config->settings.interface_count > SG_MAX_LINKS ||
                                             !sg_tables_bytes(&config->settings.sizes)))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SG_AUTO(free) char *text = memcpy(sg_alloc(size + 1, 1), data, size);

    /* These keys would open whatever path the fuzzer makes up. List files have their own target. */
    for (size_t i = 0; i + 4 <= size; i++)
        if (!strncasecmp(text + i, "file", 4))
            return 0;
    load(&(struct sg_config_source){sg_text_file(data, size), NULL, 0});
    load(&(struct sg_config_source){NULL, &text, 1});
    return 0;
}
