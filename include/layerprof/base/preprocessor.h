/* Preprocessor tools for the recording macros. C and C++ share this file. */
#pragma once

/* clang-format off */
/* MSVC's traditional preprocessor passes __VA_ARGS__ on as one argument unless it is scanned again. */
#define LAYERPROF_RESCAN(tokens) tokens
#define LAYERPROF_TAKE_FIRST(first, ...) first
#define LAYERPROF_FIRST(...) LAYERPROF_RESCAN(LAYERPROF_TAKE_FIRST(__VA_ARGS__, ~))

/* LAYERPROF_REST gives the arguments after the first, in parentheses. Before C++20 that takes counting them. */
#define LAYERPROF_TAKE_25TH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, \
                            taken, ...) taken
#define LAYERPROF_PICK(none, some, ...) LAYERPROF_RESCAN(LAYERPROF_TAKE_25TH(__VA_ARGS__,          \
  some, some, some, some, some, some, some, some, some, some, some, some, some, some, some, some, \
  some, some, some, some, some, some, some, none, ~))
#define LAYERPROF_NO_REST(first) ()
#define LAYERPROF_SOME_REST(first, ...) (__VA_ARGS__)
#define LAYERPROF_REST(...) \
  LAYERPROF_RESCAN(LAYERPROF_PICK(LAYERPROF_NO_REST, LAYERPROF_SOME_REST, __VA_ARGS__)(__VA_ARGS__))

/* A call site has 20 bits for its line (see base/build.hpp). A larger one becomes 0, for unknown. */
#define LAYERPROF_LINE_BITS 20
#define LAYERPROF_STORED_LINE(line) ((line) < (1 << LAYERPROF_LINE_BITS) ? (line) : 0)

#define LAYERPROF_PASTE(a, b) a##b
#define LAYERPROF_JOIN(a, b) LAYERPROF_PASTE(a, b)

/* A name for the object that a macro declares. __LINE__ would not do, as a user's macro can put two
 * scopes on one line. Clang 22 warns that __COUNTER__ is an extension. */
#if defined(__clang__) && __clang_major__ >= 22
#define LAYERPROF_UNIQUE                                                                      \
  _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wc2y-extensions\"") \
  LAYERPROF_JOIN(layerprof_object_, __COUNTER__) _Pragma("clang diagnostic pop")
#else
#define LAYERPROF_UNIQUE LAYERPROF_JOIN(layerprof_object_, __COUNTER__)
#endif
/* clang-format on */
