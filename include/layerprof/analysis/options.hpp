// What a table shows, and how.
#pragma once

#include <string>

#include "layerprof/config.hpp"

LAYERPROF_NAMESPACE_BEGIN

enum class View {
  tree,    // by call path
  flat,    // by name
  op,      // by op type
  events,  // call by call
  prefix,  // the tree, with dotted or slashed names grouped as name scopes
};

enum class Format { text, markdown, csv };

enum class Fold {
  automatic,  // when a text or Markdown table would not fit a screen
  on,
  off,
};

// docs/tables.md has the columns, and the LAYERPROF_* variable for each of these.
struct TableOptions {
  View view = View::tree;
  bool by_shape = false;
  bool by_thread = false;
  Fold fold = Fold::automatic;  // block[0] to block[31] as one row
  std::string step{};           // only one: "17", "last", "slowest", or "decode:17"

  std::string columns{};  // "calls,total,p99", or changes to the default: "+min,-op"
  std::string sort{};     // a column, largest first; "calls:asc" turns that round

  // What these hide is summed, so that the table still adds up. 0 or empty hides nothing.
  std::size_t top = 0;
  std::size_t depth = 0;
  double min_percent = 0;
  std::string match{};  // part of a name, or a pattern with * and ?; several with |

  bool roofline = false;    // adds its columns; a session measures the peaks for them
  bool advice = false;      // adds it after the table
  bool bottleneck = false;  // in its place: the environment, the top rows and the advice

  Format format = Format::text;
  std::size_t width = 120;  // of text; 0 for no limit
  bool ascii = false;
  bool color = true;  // where it is printed to a terminal, and NO_COLOR is not set
};

LAYERPROF_NAMESPACE_END
