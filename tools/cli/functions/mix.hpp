// Sums samples by function and by instruction, and says what they come to.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "functions/instructions.hpp"
#include "library.hpp"

namespace cli {

// Of the fact that says how much CPU time a sample stands for.
constexpr const char* sample_period_key = "sample_period_ns";

std::uint64_t sample_period_ns(const lp::ProfileData& profile);

// "Conv1D::process", from "void nam::Conv1D::process<float>(Matrix const&) const [clone .isra.0]"
std::string short_function_name(const std::string& name);

// What a function's time goes on, as far as its name and its library tell.
enum class Work : std::uint8_t { own, waiting, maths, copying, allocating, in_kernel, faulting };

// One of a profile's functions, as reports use it.
struct SampledCode {
  std::string name;     // shortened; all that spins is named "(waiting)"
  std::string library;  // "libm", from "libm.so.6"
  Instruction instruction;
  Work work;
};

std::vector<SampledCode> sampled_code_of(const lp::ProfileData& profile);

// The samples of a row, or of any other place.
class Mix {
 public:
  // Under this many, a share can be out by ten points.
  static constexpr std::uint64_t enough_samples = 100;
  // Under this many, no conclusion is drawn.
  static constexpr std::uint64_t least_samples = 20;

  struct Part {
    std::string name;
    std::string library;
    Work work;
    std::uint64_t samples;
  };

  void add(const SampledCode& code, std::uint64_t own_samples, std::uint64_t of_workers = 0);
  void add(const std::vector<SampledCode>& code, const lp::List<lp::SampleRecord>& records);

  std::uint64_t samples() const { return samples_; }
  double share_of_workers() const;
  double share_of(Work work) const;
  double share_of(const SampledCode& code) const;  // of its function, in any instruction
  double share_of(Instruction instruction) const;  // of the samples that are no wait or page fault

  // The widest vectors with a tenth of the samples, or else scalar with as many, or else other.
  Instruction main_instruction() const;
  const char* instructions_text() const;  // empty if that says nothing

  // "52 % expm1f, 41 % tanhf (libm)": the three largest functions, or those of one kind of work.
  std::string functions_text() const;
  std::string functions_text(Work work) const;

  std::vector<Part> largest_parts() const;  // all its functions, the largest first
  std::string main_function() const;        // of a mix that has samples

  // The functions, with the instructions, and the count of samples if it is small.
  std::string text() const;

 private:
  std::string text_of(const std::vector<Part>& parts) const;
  std::string text_of(const std::vector<Part>& parts, std::size_t count) const;

  std::map<std::tuple<std::string, std::string, Work>, std::uint64_t> functions_;
  std::array<std::uint64_t, instruction_kinds> instructions_{};
  std::uint64_t samples_ = 0;
  std::uint64_t worker_samples_ = 0;
};

// Of the samples that are in no path: `place` is a member such as between_steps.
Mix mix_at(const lp::ProfileData& profile, const std::vector<SampledCode>& code,
           std::uint64_t lp::FunctionData::*place);

}  // namespace cli
