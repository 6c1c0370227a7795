// One link of a chain of modules, each built in another way. LINK is its name.
#include <layerprof/scope.hpp>

#include "link.hpp"

namespace {

// Each module has an op of this name, and not all of one size.
struct OwnOp {
  layerprof::Cost cost() const { return {sizeof words / sizeof words[0]}; }
  std::int64_t words[WORDS];
};

}  // namespace

// Gives the depth that its scope had.
extern "C" __attribute__((visibility("default"))) unsigned LINK(const Link* rest) {
  PROFILE_SCOPE(rest == nullptr ? "op" : LAYERPROF_STRING(LINK), OwnOp{});
  if (rest != nullptr && rest->enter != nullptr) return rest->enter(rest + 1);
  return layerprof::detail::known_recorder()->current_node().depth;
}
