/* The shipped model's files, built into the program. */
#include <shipped_forest.h>

#include "cascade/model.h"

#define SHIPPED_FILES(X)                                                                           \
    X(manifest, SG_FOLDER_MANIFEST)                                                                \
    X(trees, SG_TREES_FILE)                                                                        \
    X(siamese, SG_SIAMESE_FILE)                                                                    \
    X(dnn, "dnn.safetensors")                                                                      \
    X(memory, "memory.safetensors")                                                                \
    X(namer, "namer.json")

#define X(symbol, file)                                                                            \
    __asm__(".pushsection .rodata\n.balign 64\n"                                                   \
            "shipped_" #symbol ": .incbin \"models/default/" file "\"\n"                           \
            "shipped_" #symbol "_end:\n.popsection");                                              \
    __attribute__((visibility("hidden"))) extern const char shipped_##symbol[],                    \
        shipped_##symbol##_end[];
SHIPPED_FILES(X)
#undef X

int sg_live_folder_shipped(struct sg_folder **out)
{
    const struct sg_blob blobs[] = {
#define X(symbol, file)                                                                            \
    {file, shipped_##symbol, (uintptr_t)shipped_##symbol##_end - (uintptr_t)shipped_##symbol},
        SHIPPED_FILES(X)
#undef X
    };

    return sg_folder_load_blobs(blobs, SG_COUNT(blobs), out);
}

const struct sg_live_forest *sg_shipped_forest(const void *json)
{
    static const struct sg_live_forest forest = SG_SHIPPED_FOREST;

    return json == shipped_trees ? &forest : NULL;
}
