#include "methods/machine.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "model/softmax.h"
#include "nets/blas.h"

/* An output of 1 against 0, or a margin of 1 against -1, becomes odds of e^4. */
#define SHARPNESS 4.0F
/* Below e^-30 a bump is nothing, and denormal floats would slow the products. */
#define NEGLIGIBLE 30.0F

void sg_machine_cleanup(struct sg_machine *machine)
{
    free(machine->centre);
    free(machine->gamma);
    free(machine->weight);
    free(machine->bias);
}

size_t sg_machine_outputs(const struct sg_machine *machine)
{
    return machine->pairwise ? machine->classes * (machine->classes - 1) / 2 : machine->classes;
}

int sg_machine_allocate(struct sg_machine *machine)
{
    size_t outputs = sg_machine_outputs(machine);

    if (!machine->centres || machine->centres > SG_MACHINE_MAX_VALUES / (machine->width + outputs))
        return sg_fail(EFBIG, "a model cannot have %zu centres of this width; train on fewer rows",
                       machine->centres);
    machine->centre = sg_alloc(machine->centres * machine->width, sizeof(float));
    machine->gamma = sg_alloc(machine->centres, sizeof(float));
    machine->weight = sg_alloc(machine->centres * outputs, sizeof(float));
    machine->bias = sg_alloc(outputs, sizeof(float));
    return sg_blas_load();
}

SG_VECTORISED static float squared_length(const float *values, size_t count)
{
    float sum = 0;

#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += values[i] * values[i];
    return sum;
}

void sg_machine_distances(const struct sg_machine *machine, const float *rows, size_t count,
                          float *out)
{
    SG_AUTO(free) float *lengths = sg_alloc(machine->centres, sizeof(*lengths));

    for (size_t i = 0; i < machine->centres; i++)
        lengths[i] = squared_length(machine->centre + i * machine->width, machine->width);
    sg_product(SG_TRANSPOSE_B, count, machine->centres, machine->width, rows, machine->centre, out);
    for (size_t row = 0; row < count; row++, out += machine->centres) {
        float length = squared_length(rows + row * machine->width, machine->width);

        for (size_t i = 0; i < machine->centres; i++) {
            float distance = length + lengths[i] - 2 * out[i];

            out[i] = distance > 0 ? distance : 0;
        }
    }
}

void sg_machine_bumps(const struct sg_machine *machine, const float *rows, size_t count, float *out)
{
    sg_machine_distances(machine, rows, count, out);
    for (size_t row = 0; row < count; row++, out += machine->centres) {
        for (size_t i = 0; i < machine->centres; i++) {
            float exponent = machine->gamma[i] * out[i];

            out[i] = exponent < NEGLIGIBLE ? expf(-exponent) : 0;
        }
    }
}

/* A class is as strong as its worst duel, so one that wins every duel wins the vote. */
static void worst_duels(const float *margins, size_t classes, float *strengths)
{
    for (size_t i = 0; i < classes; i++)
        strengths[i] = INFINITY;
    for (size_t i = 0; i < classes; i++) {
        for (size_t j = i + 1; j < classes; j++, margins++) {
            strengths[i] = fminf(strengths[i], *margins / 2);
            strengths[j] = fminf(strengths[j], -*margins / 2);
        }
    }
}

static void add_vote(const struct sg_machine *machine, float *outputs, float weight, float *totals)
{
    float shares[SG_MAX_TABLE_CLASSES] = {0};

    for (size_t i = 0; i < sg_machine_outputs(machine); i++)
        outputs[i] = SHARPNESS * (outputs[i] + machine->bias[i]);
    if (machine->pairwise)
        worst_duels(outputs, machine->classes, shares);
    else
        memcpy(shares, outputs, machine->classes * sizeof(*shares));
    sg_softmax(shares, machine->classes);
    for (size_t i = 0; i < machine->classes; i++)
        totals[i] += weight * shares[i];
}

void sg_machine_vote(const struct sg_machine *machine, const struct sg_dataset *data, float weight,
                     float *totals)
{
    const size_t width = sg_machine_outputs(machine);
    SG_AUTO(free) float *bumps = sg_alloc(SG_MACHINE_BLOCK * machine->centres, sizeof(*bumps));
    SG_AUTO(free) float *outputs = sg_alloc(SG_MACHINE_BLOCK * width, sizeof(*outputs));

    for (size_t first = 0; first < data->rows; first += SG_MACHINE_BLOCK) {
        size_t count = MIN(data->rows - first, SG_MACHINE_BLOCK);

        sg_machine_bumps(machine, sg_dataset_row(data, first), count, bumps);
        sg_product(0, count, width, machine->centres, bumps, machine->weight, outputs);
        for (size_t i = 0; i < count; i++)
            add_vote(machine, outputs + i * width, weight, totals + (first + i) * machine->classes);
    }
}

struct name {
    char text[40];
};

static struct name tensor_name(size_t index, const char *array)
{
    struct name name;

    snprintf(name.text, sizeof(name.text), "%zu.%s", index, array);
    return name;
}

void sg_machine_save(const struct sg_machine *machine, size_t index, struct sg_tensors *tensors)
{
    const size_t centres = machine->centres, outputs = sg_machine_outputs(machine);

    sg_tensors_add(tensors, tensor_name(index, "gamma").text, machine->gamma, centres, 0);
    sg_tensors_add(tensors, tensor_name(index, "centre").text, machine->centre, centres,
                   machine->width);
    sg_tensors_add(tensors, tensor_name(index, "weight").text, machine->weight, centres, outputs);
    sg_tensors_add(tensors, tensor_name(index, "bias").text, machine->bias, outputs, 0);
}

int sg_machine_load(const struct sg_tensors *tensors, size_t index, struct sg_machine *machine)
{
    int result = sg_tensors_count(tensors, tensor_name(index, "gamma").text, &machine->centres)
                     ?: sg_machine_allocate(machine);
    const size_t centres = machine->centres, outputs = sg_machine_outputs(machine);

    result =
        result
            ?: sg_tensors_read(tensors, tensor_name(index, "gamma").text, centres, machine->gamma);
    result = result
                 ?: sg_tensors_read(tensors, tensor_name(index, "centre").text,
                                    centres * machine->width, machine->centre);
    result = result
                 ?: sg_tensors_read(tensors, tensor_name(index, "weight").text, centres * outputs,
                                    machine->weight);
    return result
               ?: sg_tensors_read(tensors, tensor_name(index, "bias").text, outputs, machine->bias);
}
