/* Convolution: each pixel's neighbourhood is copied into a row, and the rows pass a dense layer. */
#include <string.h>

#include "nets/blas.h"
#include "nets/layer.h"

#define SIDE 3
/* Neighbourhoods are copied for this many values at a time, so that they stay in the L2 cache. */
#define PATCH_VALUES 32768

static size_t pixels(const struct sg_layer *layer)
{
    return (size_t)layer->in.height * layer->in.width;
}

static unsigned kernel_height(const struct sg_layer *layer)
{
    return layer->in.height > 1 ? SIDE : 1;
}

static size_t images_at_once(const struct sg_layer *layer)
{
    return PATCH_VALUES / (pixels(layer) * layer->fan_in) ?: 1;
}

static void measure(struct sg_layer *layer)
{
    layer->out = (struct sg_shape){layer->in.height, layer->in.width, layer->plan.size};
    layer->units = layer->plan.size;
    layer->fan_in = (size_t)kernel_height(layer) * SIDE * layer->in.channels;
    /* The patches, whose padding is never written and so stays zero; then their gradients. */
    layer->scratch_size = 2 * images_at_once(layer) * pixels(layer) * layer->fan_in;
}

/* Copies `images` to `patches`; or, given `sums`, adds the patches back onto those images. */
SG_VECTORISED static void move_patches(const struct sg_layer *layer, size_t count,
                                       const float *images, float *patches, float *sums)
{
    const long height = layer->in.height, width = layer->in.width, channels = layer->in.channels;
    const long lines = kernel_height(layer);

    for (long y = 0; y < height; y++) {
        for (long x = 0; x < width; x++) {
            long left = x > 0 ? x - 1 : 0, right = x + 1 < width ? x + 1 : x;
            size_t length = (size_t)((right - left + 1) * channels);

            for (long line = 0; line < lines; line++) {
                long source = y + line - lines / 2;
                long from = (source * width + left) * channels;
                float *patch = patches + (y * width + x) * layer->fan_in +
                               (line * SIDE + left - x + 1) * channels;

                for (size_t i = 0; source >= 0 && source < height && i < count; i++) {
                    float *run = patch + i * pixels(layer) * layer->fan_in;

                    if (!sums)
                        memcpy(run, images + i * layer->inputs + from, length * sizeof(*run));
                    for (size_t k = 0; sums && k < length; k++)
                        sums[i * layer->inputs + from + k] += run[k];
                }
            }
        }
    }
}

static size_t part_size(const struct sg_layer *layer, size_t left)
{
    return left < images_at_once(layer) ? left : images_at_once(layer);
}

static void forward(struct sg_layer *layer, size_t count, struct sg_random *random)
{
    (void)random;
    for (size_t first = 0, part; first < count; first += part) {
        part = part_size(layer, count - first);
        move_patches(layer, part, layer->x + first * layer->inputs, layer->scratch, NULL);
        sg_affine_forward(layer, part * pixels(layer), layer->scratch,
                          layer->values + first * layer->outputs);
    }
}

static void backward(struct sg_layer *layer, size_t count, const float *dy, float *dx)
{
    float *patch_gradients = dx ? layer->scratch + layer->scratch_size / 2 : NULL;

    sg_affine_clear(layer);
    if (dx)
        memset(dx, 0, count * layer->inputs * sizeof(*dx));
    for (size_t first = 0, part; first < count; first += part) {
        part = part_size(layer, count - first);
        move_patches(layer, part, layer->x + first * layer->inputs, layer->scratch, NULL);
        sg_affine_backward(layer, part * pixels(layer), layer->scratch, dy + first * layer->outputs,
                           patch_gradients);
        if (dx)
            move_patches(layer, part, NULL, patch_gradients, dx + first * layer->inputs);
    }
}

const struct sg_layer_type sg_conv_layer = {"conv", measure, sg_affine_initialise, forward,
                                            backward};
