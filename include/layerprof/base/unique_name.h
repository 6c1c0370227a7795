/* A name for the object that a macro declares. C and C++ share this file. */
#pragma once

/* clang-format off */
#define LAYERPROF_PASTE(a, b) a##b
#define LAYERPROF_JOIN(a, b) LAYERPROF_PASTE(a, b)

/* Not __LINE__: a user's macro can put two scopes on one line. Clang 22 calls __COUNTER__ an extension. */
#if defined(__clang__) && __clang_major__ >= 22
#define LAYERPROF_UNIQUE                                                                      \
  _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wc2y-extensions\"") \
  LAYERPROF_JOIN(layerprof_object_, __COUNTER__) _Pragma("clang diagnostic pop")
#else
#define LAYERPROF_UNIQUE LAYERPROF_JOIN(layerprof_object_, __COUNTER__)
#endif
/* clang-format on */
