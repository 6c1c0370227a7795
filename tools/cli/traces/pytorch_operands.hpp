// What torch.profiler records of a call's arguments, with record_shapes.
#pragma once

#include <map>
#include <vector>

#include "traces/json.hpp"

namespace cli::pytorch {

using layerprof::Count;
using layerprof::Shape;

// An operator's arguments, by their positions in its schema.
class Operands {
 public:
  explicit Operands(const Json& arguments)
      : shapes_(
            member_of(arguments, arguments.contains("Input dims") ? "Input dims" : "Input Dims")),
        types_(member_of(arguments, "Input type")),
        scalars_(member_of(arguments, "Concrete Inputs")),
        blocks_(member_of(arguments, "kernel_kwargs")) {}

  std::size_t size() const { return shapes_.is_array() ? shapes_.size() : 0; }
  Shape shape(std::size_t position) const { return shape_in(item_of(shapes_, position)); }

  bool is_scalar(std::size_t position) const { return item_of(types_, position) == "Scalar"; }

  // The shapes in a list of tensors. Empty if PyTorch did not record them.
  std::vector<Shape> shapes(std::size_t position) const {
    std::vector<Shape> all;
    const Json& tensors = item_of(shapes_, position);
    for (std::size_t i = 0; item_of(tensors, i).is_array(); ++i)
      all.push_back(shape_in(tensors[i]));
    return all;
  }

  // Of a Triton kernel: "XBLOCK=32,YBLOCK=32".
  std::string blocks() const { return text_in(blocks_); }

  // "True", "1" or "[2, 2]". PyTorch records these from version 2.1.
  std::string scalar(std::size_t position) const { return text_in(item_of(scalars_, position)); }
  Shape list(std::size_t position) const { return shape_in(parsed(scalar(position))); }

  Count element_bytes(std::size_t position) const {
    static const std::map<std::string, int> sizes = {{"double", 8},
                                                     {"long int", 8},
                                                     {"long", 8},
                                                     {"float", 4},
                                                     {"int", 4},
                                                     {"c10::Half", 2},
                                                     {"c10::BFloat16", 2},
                                                     {"short int", 2},
                                                     {"short", 2},
                                                     {"signed char", 1},
                                                     {"unsigned char", 1},
                                                     {"bool", 1},
                                                     {"c10::Float8_e4m3fn", 1},
                                                     {"c10::Float8_e4m3fnuz", 1},
                                                     {"c10::Float8_e5m2", 1}};
    const auto known = sizes.find(text_in(item_of(types_, position)));
    return known == sizes.end() ? Count() : Count(known->second);
  }

  lp::Element element(std::size_t position) const {
    static const std::map<std::string, lp::Element> elements = {
        {"double", lp::Element::f64},
        {"float", lp::Element::f32},
        {"c10::Half", lp::Element::f16},
        {"c10::BFloat16", lp::Element::bf16},
        {"signed char", lp::Element::i8},
        {"c10::Float8_e4m3fn", lp::Element::f8},
        {"c10::Float8_e4m3fnuz", lp::Element::f8},
        {"c10::Float8_e5m2", lp::Element::f8}};
    const auto known = elements.find(text_in(item_of(types_, position)));
    return known == elements.end() ? lp::Element::unstated : known->second;
  }

 private:
  const Json& shapes_;
  const Json& types_;
  const Json& scalars_;
  const Json& blocks_;
};

}  // namespace cli::pytorch
