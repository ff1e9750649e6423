/* ONNX Runtime as a peer: one of our dense nets in fp32, on one thread, with all its optimisations.
 */
#pragma once

#include "nets/net.h"

struct sg_onnx;

/* Loads the library, installing it once. If it cannot be had, reports `work` as skipped. */
bool sg_onnx_available(const char *work);

/* These end the program on failure. */
struct sg_onnx *sg_onnx_new(const struct sg_net *net);
void sg_onnx_free(struct sg_onnx *onnx);
SG_DEFINE_AUTO(sg_onnx)

/* The counterpart of sg_net_run(). */
void sg_onnx_run(struct sg_onnx *onnx, const float *rows, size_t count, float *outputs);

/* The net as an ONNX file, from the input "rows" to "outputs", for the caller to release. */
struct sg_bytes sg_onnx_export(const struct sg_net *net);
