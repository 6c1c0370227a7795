#include "support/fixture.hpp"

#include "../../examples/hooks.hpp"

using namespace test;

namespace {

struct OperatorInfo {
  static std::string name() { return "conv1"; }
  static std::string type() { return "Convolution"; }
  static float flops() { return 0.5F; }
};

}  // namespace

PROFILE_TEST("each shape of hook gives its rows") {
  {
    PROFILE_STEP("invoke");
    example::BeginAndEnd micro;
    for (const char* tag : {"CONV_2D", "CONV_2D"}) {
      const std::uint32_t handle = micro.BeginEvent(tag);
      spend(1 * ms);
      micro.EndEvent(handle);
    }
    example::BeforeAndAfter callbacks;
    callbacks.before(OperatorInfo{});
    spend(2 * ms);
    callbacks.after();

    const example::StartAndEnd delegate{1000, 7000};
    spend(9 * ms);
    delegate.log("npu", 7001, 7004);
    example::TimeAfterwards().reportLayerTime("fused", 4);
  }
  TableOptions by_name;
  by_name.sort = "name";
  CHECK(cells_now("op,total,flops", by_name) ==
        "invoke,,13000000,500000 CONV_2D[0],,1000000, CONV_2D[1],,1000000, "
        "conv1,Convolution,2000000,500000 fused,,4000000, npu,,3000000, (unattributed),,5000000,");
}
