/* A net as protocol buffers. The field numbers are those of onnx.proto. */
#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "nets/layer.h"
#include "tests/bench/harness.h"
#include "tests/bench/onnx.h"

enum {
    MODEL_IR_VERSION = 1,
    MODEL_GRAPH = 7,
    MODEL_OPSET = 8,
    OPSET_VERSION = 2
};
enum {
    GRAPH_NODE = 1,
    GRAPH_NAME = 2,
    GRAPH_INITIALISER = 5,
    GRAPH_INPUT = 11,
    GRAPH_OUTPUT = 12
};
enum {
    NODE_INPUT = 1,
    NODE_OUTPUT = 2,
    NODE_OPERATOR = 4,
    NODE_ATTRIBUTE = 5
};
enum {
    ATTRIBUTE_NAME = 1,
    ATTRIBUTE_INTEGER = 3,
    ATTRIBUTE_TYPE = 20,
    IS_INTEGER = 2
};
enum {
    TENSOR_SIDE = 1,
    TENSOR_TYPE = 2,
    TENSOR_NAME = 8,
    TENSOR_BYTES = 9,
    IS_FLOAT = 1
};
enum {
    VALUE_NAME = 1,
    VALUE_TYPE = 2,
    TYPE_TENSOR = 1,
    TYPE_ELEMENT = 1,
    TYPE_SHAPE = 2
};
enum {
    SHAPE_SIDE = 1,
    SIDE_NUMBER = 1,
    SIDE_SYMBOL = 2
};

static void append(struct sg_bytes *message, const void *data, size_t size)
{
    message->data = sg_grow(message->data, &(size_t){0}, message->size + size + 1, 1);
    memcpy(message->data + message->size, data, size);
    message->size += size;
}

static void varint(struct sg_bytes *message, uint64_t value)
{
    do {
        append(message, &(uint8_t){(value & 0x7f) | (value > 0x7f ? 0x80 : 0)}, 1);
        value >>= 7;
    } while (value);
}

static void number(struct sg_bytes *message, unsigned field, uint64_t value)
{
    varint(message, field << 3);
    varint(message, value);
}

static void bytes(struct sg_bytes *message, unsigned field, const void *data, size_t size)
{
    varint(message, field << 3 | 2);
    varint(message, size);
    append(message, data, size);
}

static void text(struct sg_bytes *message, unsigned field, const char *value)
{
    bytes(message, field, value, strlen(value));
}

/* Empties the part, for reuse. */
static void nest(struct sg_bytes *message, unsigned field, struct sg_bytes *part)
{
    bytes(message, field, part->data, part->size);
    sg_bytes_cleanup(part);
}

/* Any number of rows of `width` floats. */
static void declare(struct sg_bytes *graph, unsigned field, const char *name, size_t width)
{
    struct sg_bytes side = {0}, shape = {0}, tensor = {0}, type = {0}, value = {0};

    text(&side, SIDE_SYMBOL, "count");
    nest(&shape, SHAPE_SIDE, &side);
    number(&side, SIDE_NUMBER, width);
    nest(&shape, SHAPE_SIDE, &side);
    number(&tensor, TYPE_ELEMENT, IS_FLOAT);
    nest(&tensor, TYPE_SHAPE, &shape);
    nest(&type, TYPE_TENSOR, &tensor);
    text(&value, VALUE_NAME, name);
    nest(&value, VALUE_TYPE, &type);
    nest(graph, field, &value);
}

/* A matrix or, with `columns` 0, a vector, as the node's next input. */
static void constant(struct sg_bytes *graph, struct sg_bytes *node, const float *values,
                     size_t rows, size_t columns)
{
    SG_AUTO(free) char *name = sg_format("constant%zu", graph->size);
    struct sg_bytes tensor = {0};

    number(&tensor, TENSOR_SIDE, rows);
    if (columns)
        number(&tensor, TENSOR_SIDE, columns);
    number(&tensor, TENSOR_TYPE, IS_FLOAT);
    text(&tensor, TENSOR_NAME, name);
    bytes(&tensor, TENSOR_BYTES, values, rows * (columns ?: 1) * sizeof(*values));
    nest(graph, GRAPH_INITIALISER, &tensor);
    text(node, NODE_INPUT, name);
}

static void add_layer(struct sg_bytes *graph, const struct sg_layer *layer, const char *input,
                      const char *output)
{
    static const char *const operators[SG_LAYER_KINDS] = {
        [SG_LAYER_DENSE] = "Gemm",
        [SG_LAYER_RELU] = "Relu",
        [SG_LAYER_TANH] = "Tanh",
        [SG_LAYER_DROPOUT] = "Identity", /* which the optimiser removes */
    };
    struct sg_bytes node = {0}, attribute = {0};

    if (!operators[layer->plan.kind]) {
        sg_bench_require(sg_fail(ENOTSUP, "only dense nets can be exported to ONNX"));
        return;
    }
    text(&node, NODE_OPERATOR, operators[layer->plan.kind]);
    text(&node, NODE_INPUT, input);
    text(&node, NODE_OUTPUT, output);
    if (layer->plan.kind == SG_LAYER_DENSE) {
        constant(graph, &node, layer->weights, layer->units, layer->fan_in);
        constant(graph, &node, sg_layer_biases(layer), layer->units, 0);
        text(&attribute, ATTRIBUTE_NAME, "transB");
        number(&attribute, ATTRIBUTE_INTEGER, 1);
        number(&attribute, ATTRIBUTE_TYPE, IS_INTEGER);
        nest(&node, NODE_ATTRIBUTE, &attribute);
    }
    nest(graph, GRAPH_NODE, &node);
}

struct sg_bytes sg_onnx_export(const struct sg_net *net)
{
    struct sg_bytes model = {0}, graph = {0}, opset = {0};

    for (unsigned i = 0; i < net->count; i++) {
        SG_AUTO(free)
        char *input = sg_format("values%u", i), *output = sg_format("values%u", i + 1);

        add_layer(&graph, &net->layers[i], i ? input : "rows",
                  i + 1 < net->count ? output : "outputs");
    }
    text(&graph, GRAPH_NAME, "net");
    declare(&graph, GRAPH_INPUT, "rows", sg_net_inputs(net));
    declare(&graph, GRAPH_OUTPUT, "outputs", sg_net_outputs(net));
    number(&opset, OPSET_VERSION, 17);
    number(&model, MODEL_IR_VERSION, 8);
    nest(&model, MODEL_OPSET, &opset);
    nest(&model, MODEL_GRAPH, &graph);
    return model;
}
