// An event's text without the numbers that differ from call to call. A trace has few skeletons, and
// looking one up is several times quicker than parsing its event.
#pragma once

#include <string>
#include <string_view>

#include "character_set.hpp"

namespace cli {

class Skeleton {
 public:
  // Takes out the two times, and each number in a nested object unless is_wanted(its key).
  template <class IsWanted>
  void read(std::string_view json, IsWanted is_wanted) {
    text.clear();
    begin_us = duration_us = {};
    std::size_t copied = 0;
    std::string_view key;
    int depth = 0;
    for (std::size_t at = 0; at < json.size();) {
      const char c = json[at++];
      if (c == '"') {
        const std::size_t end = end_of_string(json, at);
        key = json.substr(at, end - at);
        at = end + 1;
      } else if (c == '{' || c == '}') {
        depth += c == '{' ? 1 : -1;
      } else if (c == ':') {
        const std::string_view number = number_at(json, at);
        at += number.size();
        if (number.empty() || !takes_out(key, number, depth, is_wanted)) continue;
        text.append(json.substr(copied, at - number.size() - copied)) += '0';
        copied = at;
      }
    }
    text.append(json.substr(copied));
  }

  std::string text;
  std::string_view begin_us;
  std::string_view duration_us;

 private:
  template <class IsWanted>
  bool takes_out(std::string_view key, std::string_view number, int depth, IsWanted is_wanted) {
    if (depth > 1) return key.find('\\') == std::string_view::npos && !is_wanted(key);
    if (key == "ts") begin_us = number;
    if (key == "dur") duration_us = number;
    return key == "ts" || key == "dur";
  }

  static std::size_t end_of_string(std::string_view json, std::size_t at) {
    while (at < json.size() && json[at] != '"') at += json[at] == '\\' ? 2 : 1;
    return at;
  }

  // Moves `at` to its start. Empty if the value is no number.
  static std::string_view number_at(std::string_view json, std::size_t& at) {
    static constexpr CharacterSet numeric("0123456789.+-eE");
    while (at < json.size() && json[at] == ' ') ++at;
    std::size_t end = at;
    while (end < json.size() && numeric.has(json[end])) ++end;
    return json.substr(at, end - at);
  }
};

}  // namespace cli
