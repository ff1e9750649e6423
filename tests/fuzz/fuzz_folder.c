/* A model's manifest, beside one file that holds "abc". */
#include <stdint.h>

#include "model/folder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct sg_blob blobs[] = {{SG_FOLDER_MANIFEST, data, size}, {"a", "abc", 3}};
    SG_AUTO(sg_folder) struct sg_folder *folder = NULL;
    char digest[SG_DIGEST_SIZE];

    if (!sg_folder_load_blobs(blobs, SG_COUNT(blobs), &folder))
        sg_folder_digest(folder, digest);
    return 0;
}
