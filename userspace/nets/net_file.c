/*
 * A net as tensors: "N.weight", "N.bias" and "N.state" for layer N, and "losses". The note "plan"
 * is JSON: {"input": [height, width, channels], "layers": [[kind, size, rate], ...]}.
 */
#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "nets/layer.h"

#define NAME_SIZE 32

static const char *tensor_name(char name[NAME_SIZE], unsigned layer, const char *part)
{
    snprintf(name, NAME_SIZE, "%u.%s", layer, part);
    return name;
}

static void pack_plan(const struct sg_net *net, struct sg_tensors *tensors)
{
    const struct sg_shape in = net->layers[0].in;
    json_t *layers = json_array();
    json_auto_t *plan =
        json_pack("{s[iii] so}", "input", in.height, in.width, in.channels, "layers", layers);

    for (unsigned i = 0; i < net->count; i++) {
        const struct sg_layer_plan *layer = &net->layers[i].plan;

        json_array_append_new(layers, json_pack("[sif]", sg_layer_types[layer->kind]->name,
                                                layer->size, (double)layer->rate));
    }

    SG_AUTO(free) char *text = json_dumps(plan, JSON_COMPACT | JSON_REAL_PRECISION(9));

    sg_tensors_set_note(tensors, "plan", text);
}

void sg_net_pack(const struct sg_net *net, struct sg_tensors *tensors)
{
    char name[NAME_SIZE];

    pack_plan(net, tensors);
    for (unsigned i = 0; i < net->count; i++) {
        const struct sg_layer *layer = &net->layers[i];

        if (!layer->units)
            continue;
        sg_tensors_add(tensors, tensor_name(name, i, "weight"), layer->weights, layer->units,
                       layer->fan_in);
        sg_tensors_add(tensors, tensor_name(name, i, "bias"), sg_layer_biases(layer), layer->units,
                       0);
        if (layer->state_size)
            sg_tensors_add(tensors, tensor_name(name, i, "state"), layer->state, layer->state_size,
                           0);
    }
    sg_tensors_add(tensors, "losses", net->losses, net->epochs, 0);
}

static int unpack_plan(const struct sg_tensors *tensors, struct sg_net_plan *plan)
{
    json_auto_t *root = json_loads(sg_tensors_note(tensors, "plan") ?: "", 0, NULL);
    json_t *layers;

    if (json_unpack(root, "{s[iii!] so}", "input", &plan->input.height, &plan->input.width,
                    &plan->input.channels, "layers", &layers))
        return sg_fail(EINVAL, "the file holds no plan of a net; copy or train the model again");
    for (size_t i = 0; i < json_array_size(layers); i++) {
        struct sg_layer_plan layer = {0};
        const char *kind;
        double rate;

        if (json_unpack(json_array_get(layers, i), "[siF!]", &kind, &layer.size, &rate))
            return sg_fail(EINVAL, "layer %zu is damaged; copy or train the model again", i + 1);
        while (layer.kind < SG_LAYER_KINDS && strcmp(sg_layer_types[layer.kind]->name, kind) != 0)
            layer.kind++;
        layer.rate = (float)rate;
        sg_net_plan_add(plan, layer);
    }
    return 0;
}

static int unpack_layer(const struct sg_tensors *tensors, unsigned index, struct sg_layer *layer)
{
    char name[NAME_SIZE];
    int result = sg_tensors_read(tensors, tensor_name(name, index, "weight"),
                                 layer->units * layer->fan_in, layer->weights);

    if (!result)
        result = sg_tensors_read(tensors, tensor_name(name, index, "bias"), layer->units,
                                 sg_layer_biases(layer));
    if (!result && layer->state_size)
        result = sg_tensors_read(tensors, tensor_name(name, index, "state"), layer->state_size,
                                 layer->state);
    return result;
}

int sg_net_unpack(const struct sg_tensors *tensors, struct sg_net **out)
{
    SG_AUTO(sg_net) struct sg_net *net = NULL;
    struct sg_net_plan plan = {0};
    int result = unpack_plan(tensors, &plan) ?: sg_net_build(&plan, &net);

    for (unsigned i = 0; !result && i < net->count; i++)
        if (net->layers[i].units)
            result = unpack_layer(tensors, i, &net->layers[i]);
    result = result ?: sg_tensors_count(tensors, "losses", &net->epochs);
    if (result)
        return result;
    net->losses = sg_grow(NULL, &net->loss_capacity, net->epochs + 1, sizeof(float));
    result = sg_tensors_read(tensors, "losses", net->epochs, net->losses);
    if (!result)
        *out = SG_TAKE(net);
    return result;
}

int sg_net_save(const struct sg_net *net, struct sg_folder *folder, const char *name)
{
    SG_AUTO(sg_tensors) struct sg_tensors tensors = {0};

    sg_net_pack(net, &tensors);
    return sg_tensors_save(&tensors, folder, name);
}

int sg_net_load(const struct sg_folder *folder, const char *name, struct sg_net **out)
{
    SG_AUTO(sg_tensors) struct sg_tensors tensors = {0};
    struct sg_blob file;
    int result = sg_folder_get(folder, name, &file);

    if (result)
        return result;
    result = sg_tensors_parse(&file, &tensors) ?: sg_net_unpack(&tensors, out);
    return result ? sg_fail_in(result, "%s", name) : 0;
}
