// The counts and roofs that the readers of traces work out.
#include "cli/fixture.hpp"

namespace test {
namespace {

std::string recorded(const std::string& name) { return sample("recorded/" + name + ".json"); }

// One of PyTorch's operators, which launches one kernel of 100 us.
std::string launching_trace(const std::string& op, const std::string& arguments,
                            const std::string& kernel = "kernel", const std::string& gpu = "") {
  return R"({"deviceProperties":[{)" + gpu + R"(}],"traceEvents":[
    {"ph":"X","cat":"cpu_op","ts":0,"dur":9,"name":")" +
         op + R"(","args":{)" + arguments + R"(}},
    {"ph":"X","cat":"cuda_runtime","name":"cudaLaunchKernel","ts":1,"dur":1,"args":{"correlation":1}},
    {"ph":"X","cat":"kernel","pid":0,"ts":5,"dur":100,"args":{"correlation":1},"name":")" +
         kernel + R"("}]})";
}

COMMAND_TEST("recurrent layers, fused attention and frozen convolutions have their MACs") {
  for (const auto& [name, macs] : {std::pair{"torch_lstm", "4,979,200"},
                                   {"ort_lstm", "4,979,200"},
                                   {"ort_multi_head_attention", "33,554,432"},
                                   {"ort_group_query_attention", "117,571,584"}})
    CHECK_HAS(output_of("layerprof report" + recorded(name)), macs, "MACs a step");
  CHECK_SAYS(cells_of(recorded("torch_frozen_conv"), "macs"),
             "mkldnn::_convolution_pointwise,14155776 mkl::_mkl_linear,320");
}

COMMAND_TEST("PyTorch: each form of a product has its MACs") {
  // Two layers each way of 128x16, 128x8 and 8x32 weights, on 15 vectors; and so on.
  CHECK_SAYS(cells_of(recorded("torch_ops") + "--depth 1", "macs"),
             "bilstm,199680 gru,161280 packed,61440 baddbmm_,120 addbmm,120 int8,6144 int4,6144 "
             "traced,7200 deconv,8748 fused,4608 fusedbin,4608 fusedbin_,4608 fuseddeconv,8748 "
             "lin,768 linbin,768 einsum,120 sdpa,320");
  // 3x64 and 3x32 numbers of two bytes, and 32x64 of one.
  CHECK_SAYS(cells_of(recorded("torch_ops"), "bytes"), "aten::_weight_int8pack_mm,2624");
}

COMMAND_TEST("ONNX Runtime: each form of a product has its MACs, or a note") {
  const std::string cells = cells_of(recorded("ort_ops"), "macs");
  for (const char* row : {"gru,13104", "lstm_h,8736", "rnn,2184", "scores,1728", "deconv,8748",
                          "att,11520", "att_narrow,7872", "mha_past,640", "mha_cross,1728",
                          "gqa_decode,640", "std,1728", "square,", "deconv_packed,", "gqa_buffer,"})
    CHECK(('\n' + cells).find('\n' + std::string(row) + '\n') != std::string::npos);
  const Notes notes = notes_of(recorded("ort_ops"));
  CHECK_NOTE_IN(notes, "unknown_cost", "square", "--model");
  CHECK_NOTE_IN(notes, "unknown_cost", "deconv_packed", "--model");
  CHECK_NOTE_IN(notes, "unknown_cost", "gqa_buffer", "keys");
  CHECK_HAS(output_of("layerprof report" + recorded("ort_qlinear_conv")), "qconv_token_1",
            "--model");
}

COMMAND_TEST("ONNX Runtime: a count that may have padding in it is no lower bound") {
  output_of("layerprof merge -o saved.json" + recorded("ort_nchwc"));
  for (const std::string& file : {recorded("ort_nchwc"), std::string(" saved.json")}) {
    const std::string report = output_of("layerprof report" + file);
    CHECK_HAS(report, "6,864,896 MACs", "padded", "--model");
    CHECK_LACKS(report, "At least");
  }
}

COMMAND_TEST("PyTorch: a causal mask starts from the last key in the GPU's flash attention only") {
  const auto macs_of = [this](const std::string& op, const std::string& arguments) {
    write_file(folder / "trace", launching_trace(op, arguments));
    const std::string row = lines_of(cells_of("trace", "macs")).at(0);
    return row.substr(row.find(',') + 1);
  };
  const std::string causal = R"("Input Dims":[[1,1,128,64],[1,1,4096,64],[1,1,4096,64]],
    "Concrete Inputs":["","","","0.","True"])";
  // 128 x 129 / 2 pairs, and from the last key 128 x 3,968 more, of 128 MACs each.
  CHECK(macs_of("aten::_scaled_dot_product_flash_attention", causal) == "66068480");
  CHECK(macs_of("aten::_scaled_dot_product_flash_attention_for_cpu", causal) == "1056768");
  CHECK(macs_of("aten::_efficient_attention_forward",
                R"("Input Dims":[[1,128,1,64],[1,4096,1,64],[1,4096,1,64]],
                   "Concrete Inputs":["","","","","","","","","0.","2"])") == "66068480");
}

COMMAND_TEST("PyTorch: a Triton kernel moves each tensor once, and no more than it iterates over") {
  CHECK_SAYS(cells_of(sample("triton_bytes.json"), "bytes"), "triton_poi_fused_add_0,50331648");
  write_file(folder / "trace", launching_trace("triton_poi_fused_embedding_0", R"(
    "Input Dims":[[4],[50000,64],[4,64],[],[]],"Concrete Inputs":["","","","4","64"],
    "Input type":["long int","float","float","Scalar","Scalar"],"kernel_kwargs":"XBLOCK=8,YBLOCK=8")"));
  CHECK_SAYS(cells_of("trace", "bytes"), "triton_poi_fused_embedding_0,2080");
}

COMMAND_TEST("a trace that names its GPU has that GPU's roofs") {
  const std::string product =
      R"("Input Dims":[[1024,1024],[1024,1024]],"Input type":["float","float"])";
  const auto roof_on = [&](const std::string& gpu, const std::string& kernel) {
    write_file(folder / "trace", launching_trace("aten::mm", product, kernel, gpu));
    return lines_of(cells_of("trace", "roof")).at(0);
  };
  CHECK(roof_on(R"("name":"Orin")", "sgemm") == "aten::mm,");
  CHECK(roof_on(R"("name":"AMD Instinct MI300X","numSms":38)", "sgemm") == "aten::mm,");
  CHECK(roof_on(R"("name":"NVIDIA A100-SXM4-80GB MIG 1g.10gb")", "sgemm") == "aten::mm,");
  const std::string a100 = R"("name":"NVIDIA A100-SXM4-80GB","numSms":108)";
  CHECK(roof_on(a100, "sm80_xmma_gemm_tf32f32_tf32f32") == "aten::mm,tf32");
  CHECK(roof_on(a100, "ampere_sgemm_128x64_nn") == "aten::mm,f32");

  const std::string h200 = sample("torch_llama_h200.json.gz");
  CHECK_HAS(output_of("layerprof report --roofline" + h200), "bf16 989.4", "4800.0 GB/s");
  CHECK_HAS(output_of("layerprof report --roofline --gpu-peak-gbps 4000" + h200), "bf16 989.4",
            "4000.0 GB/s");
  CHECK_HAS(output_of("layerprof merge --roofline trace" + h200), "GPU peaks: none");
}

}  // namespace
}  // namespace test
