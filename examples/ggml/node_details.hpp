// What a ggml node is, in layerprof's terms.
#pragma once

#include <ggml-backend.h>
#include <ggml.h>
#include <layerprof/scope.hpp>

namespace example {

// These only relabel their source's memory.
inline bool is_view(const ggml_tensor& node) {
  return node.op == GGML_OP_NONE || node.op == GGML_OP_VIEW || node.op == GGML_OP_RESHAPE ||
         node.op == GGML_OP_PERMUTE || node.op == GGML_OP_TRANSPOSE;
}

// ggml lists the innermost dimension first.
inline layerprof::Shape shape_of(const ggml_tensor& tensor) {
  layerprof::Shape shape;
  for (int axis = ggml_n_dims(&tensor); axis-- > 0;) shape = shape.appended(tensor.ne[axis]);
  return shape;
}

// Not ggml_nbytes, which for a view counts the gaps between its rows too.
inline std::int64_t bytes_of(const ggml_tensor& tensor, std::int64_t elements) {
  return elements / ggml_blck_size(tensor.type) *
         static_cast<std::int64_t>(ggml_type_size(tensor.type));
}

inline bool is_weight(const ggml_tensor& tensor) {
  return tensor.buffer != nullptr &&
         ggml_backend_buffer_get_usage(tensor.buffer) == GGML_BACKEND_BUFFER_USAGE_WEIGHTS;
}

inline layerprof::Count macs_of(const ggml_tensor& node) {
  const std::int64_t outputs = ggml_nelements(&node);
  switch (node.op) {
    case GGML_OP_MUL_MAT:
    case GGML_OP_MUL_MAT_ID: return outputs * node.src[0]->ne[0];
    case GGML_OP_FLASH_ATTN_EXT: {
      // Over the whole padded cache, whatever the mask lets the kernel skip.
      const ggml_tensor& keys = *node.src[1];
      return ggml_nrows(node.src[0]) * keys.ne[1] * (keys.ne[0] + node.src[2]->ne[0]);
    }
    default: return {};
  }
}

// How many elements of a tensor the node touches. Most ops touch them all.
inline std::int64_t touched_elements(const ggml_tensor& node, const ggml_tensor& tensor) {
  if (node.op == GGML_OP_GET_ROWS && &tensor == node.src[0]) return ggml_nelements(&node);
  if (node.op == GGML_OP_SET_ROWS && &tensor == &node) return ggml_nelements(node.src[0]);
  if (node.op == GGML_OP_SET_ROWS && &tensor == node.src[2]) return 0;  // that is the output
  if (node.op == GGML_OP_MUL_MAT_ID && &tensor == node.src[0]) {
    const std::int64_t experts = ggml_nelements(node.src[2]);
    return tensor.ne[0] * tensor.ne[1] * (experts < tensor.ne[2] ? experts : tensor.ne[2]);
  }
  return ggml_nelements(&tensor);
}

inline layerprof::Details details_of(const ggml_tensor& node) {
  layerprof::Details details;
  details.op(ggml_op_desc(&node)).output(shape_of(node));
  layerprof::Cost cost{macs_of(node), {}, bytes_of(node, touched_elements(node, node)), 0};
  for (const ggml_tensor* source : node.src) {
    if (source == nullptr) continue;
    details.input(shape_of(*source));
    cost.bytes += bytes_of(*source, touched_elements(node, *source));
    if (!is_weight(*source)) continue;
    cost.params += ggml_nelements(source);
    details.weights(source).kernel(ggml_type_name(source->type));
  }
  return details.cost(cost);
}

}  // namespace example
