/* A safetensors file as a Siamese net, which reads all that a plain net does. One that loads runs.
 */
#include "nets/siamese.h"

#define ROWS 2

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SG_AUTO(sg_folder) struct sg_folder *folder = sg_folder_new("fuzz");
    SG_AUTO(sg_siamese) struct sg_siamese *siamese = NULL;

    if (sg_folder_put(folder, "net", data, size) || sg_siamese_load(folder, "net", &siamese))
        return 0;

    SG_AUTO(free)
    float *rows = sg_alloc(ROWS * sg_net_inputs(sg_siamese_twin(siamese)), sizeof(float));
    SG_AUTO(free) float *distances = sg_alloc(ROWS * sg_siamese_classes(siamese), sizeof(float));

    sg_siamese_distances(siamese, rows, ROWS, distances);
    return 0;
}
