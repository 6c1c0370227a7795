// What reports make of samples, on profiles whose samples are made up and so exact.
#include "cli/fixture.hpp"
#include "functions/instructions.hpp"
#include "support/advice.hpp"

namespace test {
namespace {

struct Code {
  const char* name;
  const char* library;
  const char* instruction;
  std::uint64_t samples;
  std::uint64_t worker_samples = 0;
};

struct Samples : Shell {
  std::uint64_t least_samples_long = 0;

  // One layer, which takes 4 ms for each sample, on a CPU with AVX2.
  template <class... Declared>
  void save_layer(const std::vector<Code>& all, const Declared&... declared) const {
    std::uint64_t samples = 0;
    for (const Code& code : all) samples += code.samples;
    samples = std::max(samples, least_samples_long);
    call("layer", samples * 4 * ms, declared...);
    lp::Profile profile = built_as(lp::snapshot());
    lp::reset();
    auto& data = lp::detail::ProfileAccess::data(profile);
    data.environment = {
        {"sample_period_ns", "4000000"}, {"architecture", "x86-64"}, {"vectors", "extended"}};
    for (const Code& code : all) {
      data.tracks[0].paths[0].samples.push_back(
          {lp::detail::count_of(data.functions), code.samples, code.worker_samples});
      data.functions.push_back({code.name, code.library, code.instruction});
    }
    REQUIRE(lp::save(profile, folder / "p.json"));
  }

  // Whether the rule fires on a layer that has so many of its 200 samples in that code.
  bool fires_on(const std::string& rule, const Code& code) const {
    save_layer({code, {"gemm", "engine", "avx_256", 200 - code.samples}});
    return has_note(notes_of("p.json"), rule);
  }
};

TEST_CASE_FIXTURE(Samples, "the layout of a layer's functions, and of their view") {
  save_layer({{"void nn::Conv<float>::run(nn::Tensor const&) const [clone .isra.0]", "engine",
               "avx_256", 90},
              {"void nn::Conv<float>::run(nn::Tensor const&) const [clone .isra.0]", "engine",
               "other", 30},
              {"expm1f", "libm.so.6", "scalar", 50},
              {"0x1e2a0", "libgomp.so.1", "other", 30}});
  CHECK_SAYS(output_of("layerprof report p.json"),
             "60 % Conv::run (engine), 25 % expm1f (libm), 15 % waiting; 256-bit AVX");
  CHECK(output_of("layerprof report p.json --view functions --top 2") ==
        R"(Function   Library  Samples     %  Instructions  In layers
Conv::run  engine       120  60.0  256-bit AVX   layer
expm1f     libm          50  25.0  scalar        layer

Not listed: 1 function, with 15.0 % of the samples. --top N lists more.
Functions: 200 samples, one for each 4.00 ms that a thread ran. A share of them all is good to 6.9 points, so run it for
  longer.
)");
  CHECK_SAYS(output_of("layerprof report p.json --view functions --format csv --match libm"),
             "expm1f,libm.so.6,50,25.000000,200000000,scalar,layer");
}

TEST_CASE_FIXTURE(Samples, "C++ names are shortened to a function and its class") {
  for (const auto& [name, shown] : std::vector<std::pair<const char*, std::string>>{
           {"Eigen::internal::gebp_kernel<float, long>::operator()(float*, long)",
            "Eigen::gebp_kernel"},
           {"(anonymous namespace)::sort(std::vector<int, std::allocator<int> >&)", "sort"},
           {"Pool::run() const::{lambda(int)#1}::operator()(int) const", "run::lambda"},
           {"bool Key::operator< <int>(Key const&)", "Key::operator<"},
           {"operator new[](unsigned long)", "operator new"},
           {"gemm.constprop.0", "gemm"},
           {"(PLT)", "(PLT)"}}) {
    save_layer({{name, "engine", "other", 20}});
    CHECK_SAYS(output_of("layerprof report p.json"), "100 % " + shown + " (engine);");
  }
}

TEST_CASE_FIXTURE(Samples, "each rule that goes by samples, on both sides of its share") {
  struct Case {
    const char* rule;
    Code code;  // with the fewest samples that it takes
  };
  for (Case fault : {Case{"maths_library", {"0x4f0", "libm.so.6", "scalar", 60}},
                     Case{"copying", {"memcpy", "libc.so.6", "avx_256", 60}},
                     Case{"allocator", {"munmap", "libc.so.6", "system_call", 30}},
                     Case{"page_faults", {"fill", "engine", "page_fault", 30}},
                     Case{"kernel_time", {"read", "libc.so.6", "system_call", 60}},
                     Case{"spinning", {"Pool::wait()", "engine", "spin", 67}},
                     Case{"scalar_code", {"dot", "engine", "scalar", 181}},
                     Case{"unused_vectors", {"dot", "engine", "sse", 181}}}) {
    CHECK_MESSAGE(fires_on(fault.rule, fault.code), std::string(fault.rule));
    fault.code.samples -= 2;
    CHECK_FALSE_MESSAGE(fires_on(fault.rule, fault.code), std::string(fault.rule));
  }
}

TEST_CASE_FIXTURE(Samples, "no cause is drawn from few samples, and a copy may copy") {
  save_layer({{"tanhf", "libm.so.6", "scalar", 19}});
  CHECK_NO_NOTE_IN(notes_of("p.json"), "maths_library");
  save_layer({{"memcpy", "libc.so.6", "avx_256", 200}}, lp::Details().op("Concat"));
  CHECK_NO_NOTE_IN(notes_of("p.json"), "copying");
}

TEST_CASE_FIXTURE(Samples,
                  "a program's own tanh, and the profiler's malloc, are not the C library's") {
  CHECK_FALSE(fires_on("maths_library", {"tanh(float*, int)", "engine", "avx_256", 190}));
  CHECK(fires_on("maths_library", {"tanhf", "engine", "scalar", 190}));
  CHECK_FALSE(fires_on("allocator", {"free", "liblayerprof_malloc.so", "other", 190}));
}

TEST_CASE_FIXTURE(Samples,
                  "other threads are a cause only where the layer waits or shares their work") {
  const Code computing{"gemm", "engine", "avx_256", 200};
  save_layer({computing,
              {"tanhf", "libm.so.6", "scalar", 0, 400},
              {"0x10", "libgomp.so.1", "other", 0, 400}});
  CHECK_NO_NOTE_IN(notes_of("p.json"), "maths_library");
  CHECK_NO_NOTE_IN(notes_of("p.json"), "spinning");
  save_layer({computing, {"tanhf", "libm.so.6", "scalar", 20, 400}});
  CHECK_NOTE_IN(notes_of("p.json"), "maths_library", "tanhf");
  least_samples_long = 200;
  save_layer({{"tanhf", "libm.so.6", "scalar", 0, 200}});
  CHECK_NOTE_IN(notes_of("p.json"), "maths_library", "tanhf");
}

TEST_CASE_FIXTURE(Samples, "a cause takes the place of its symptom, and saves only its share") {
  save_layer({{"tanhf", "libm.so.6", "scalar", 100}, {"gemm", "engine", "avx_256", 100}},
             Cost{1000, 0, 1000});
  const std::string arguments = "p.json --peak-gflops 1 --peak-gbps 1";
  CHECK_NO_NOTE_IN(notes_of(arguments), "below_roofline");
  CHECK_HAS(output_of("layerprof report --advice " + arguments), "400 ms", "50.0 %");
}

TEST_CASE_FIXTURE(Samples, "samples are merged, and a damaged one is refused") {
  save_layer({{"tanhf", "libm.so.6", "scalar", 100}});
  output_of("mv p.json first.json");
  save_layer({{"gemm", "engine", "avx_256", 200}, {"tanhf", "libm.so.6", "scalar", 100}});
  output_of("layerprof merge first.json p.json -o all.json");
  CHECK_HAS(output_of("layerprof report all.json --view functions"), "tanhf", "200", "50.0");
  CHECK(sh(R"(sed 's/"function":1/"function":2/' p.json | layerprof report -)").status == 2);
}

COMMAND_TEST("the view of functions says how to get samples") {
  call("layer", ms);
  CHECK(lp::rows(lp::snapshot(), View::functions).empty());
  CHECK_NOTE_IN(notes_now({View::functions}), "no_samples", "layerprof run --functions");
}

// The bytes begin at the sampled instruction, or at the one before it.
std::string kind_of(cli::Instruction (*decode)(const preload::CodeBytes&),
                    const std::vector<std::uint8_t>& bytes, std::size_t before = 0) {
  preload::CodeBytes code;
  code.bytes.fill(0x90);  // a nop on x86, and an adrp on Arm
  std::copy(bytes.begin(), bytes.end(),
            code.bytes.begin() + static_cast<std::ptrdiff_t>(preload::CodeBytes::before - before));
  return cli::names_of(decode(code)).key;
}

// The encodings are the GNU assembler's.
TEST_CASE("x86 instructions") {
  const auto of = [](const std::vector<std::uint8_t>& bytes, std::size_t before = 0) {
    return kind_of(cli::x86::instruction_in, bytes, before);
  };
  CHECK(of({0x0F, 0xAF, 0xC3}) == "other");                      // imul
  CHECK(of({0x0F, 0x28, 0xC1}) == "other");                      // movaps, of registers
  CHECK(of({0xC4, 0xE2, 0x71, 0xF7, 0xC3}) == "other");          // shlx
  CHECK(of({0xF3, 0x44, 0x0F, 0x59, 0xC1}) == "scalar");         // mulss
  CHECK(of({0xC4, 0xE2, 0x71, 0xB9, 0xC2}) == "scalar");         // vfmadd231ss
  CHECK(of({0x62, 0xE1, 0x76, 0x08, 0x58, 0xC2}) == "scalar");   // vaddss, in EVEX
  CHECK(of({0x0F, 0x59, 0xC1}) == "sse");                        // mulps
  CHECK(of({0x66, 0x0F, 0x38, 0x04, 0xC1}) == "sse");            // pmaddubsw
  CHECK(of({0xC5, 0xF0, 0x58, 0xC2}) == "avx_128");              // vaddps
  CHECK(of({0xC4, 0xE2, 0x75, 0xB8, 0xC2}) == "avx_256");        // vfmadd231ps
  CHECK(of({0x62, 0xF2, 0x75, 0x28, 0x50, 0xC2}) == "avx_256");  // vpdpbusd, in EVEX
  CHECK(of({0x62, 0xF2, 0x75, 0x48, 0xB8, 0xC2}) == "avx_512");  // vfmadd231ps
  CHECK(of({0xC4, 0xE2, 0x6B, 0x5E, 0xC1}) == "amx");            // tdpbssd
  CHECK(of({0xF3, 0x90, 0x8B, 0x07}, 2) == "spin");              // pause
  CHECK(of({0x0F, 0x05, 0x48, 0x3D}, 2) == "system_call");
}

TEST_CASE("a sample on a loop's counter goes by the instructions before it, back to a call") {
  const auto after = [](std::vector<std::uint8_t> bytes) {
    const std::size_t before = bytes.size();
    bytes.insert(bytes.end(), {0x7F, 0xE9});  // jg
    return kind_of(cli::x86::instruction_in, bytes, before);
  };
  // vfmadd231ps 64(%rsi,%rax,4); add; cmp
  CHECK(after({0x62, 0xF2, 0x75, 0x48, 0xB8, 0x44, 0x86, 0x01, 0x48, 0x83, 0xC0, 0x10, 0x39,
               0xC2}) == "avx_512");
  CHECK(after({0xF3, 0x0F, 0x58, 0x05, 1, 2, 0, 0, 0x83, 0xE8, 0x01}) == "scalar");  // addss; sub
  CHECK(after({0x0F, 0x59, 0xC1, 0xE8, 1, 2, 0, 0}) == "other");                     // mulps; call
  CHECK(after({0x0F, 0x59, 0xC1, 0x90, 0x90, 0x90}) == "other");  // mulps; three nops
  // The end of this `mov` and the `add` would read as a vaddps.
  CHECK(after({0x48, 0x89, 0xC5, 0x04, 0x58, 0x90}) == "other");
  CHECK(kind_of(cli::arm::instruction_in, {0x20, 0x10, 0xA2, 0x4F, 0x20, 0x0C, 0x02, 0x1B}, 4) ==
        "neon");
}

TEST_CASE("Arm instructions") {
  const auto of = [](std::uint32_t word, std::size_t before = 0) {
    std::vector<std::uint8_t> bytes(sizeof word);
    std::memcpy(bytes.data(), &word, sizeof word);
    return kind_of(cli::arm::instruction_in, bytes, before);
  };
  CHECK(of(0x1B020C20) == "other");     // madd
  CHECK(of(0x4EA11C20) == "other");     // mov, of vector registers
  CHECK(of(0x1F020C20) == "scalar");    // fmadd
  CHECK(of(0xBD400000) == "scalar");    // ldr s0
  CHECK(of(0x3DC00000) == "neon");      // ldr q0
  CHECK(of(0x4FA21020) == "neon");      // fmla, by element
  CHECK(of(0x4E829420) == "neon_dot");  // sdot
  CHECK(of(0x6FA2E020) == "neon_dot");  // udot, by element
  CHECK(of(0x4E82A420) == "neon_dot");  // smmla
  CHECK(of(0x65A20020) == "sve");       // fmla
  CHECK(of(0x80812000) == "sme");       // fmopa
  CHECK(of(0xD503203F) == "spin");      // yield
  CHECK(of(0xD4000001, 4) == "system_call");
}

}  // namespace
}  // namespace test
