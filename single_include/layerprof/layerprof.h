// Generated from include/ by `cmake -P tools/amalgamate.cmake`. Do not edit.
/*
MIT License

Copyright (c) 2026 The layerprof authors

Permission is hereby granted, free of charge, to any person obtaining a copy
of this software and associated documentation files (the "Software"), to deal
in the Software without restriction, including without limitation the rights
to use, copy, modify, merge, publish, distribute, sublicense, and/or sell
copies of the Software, and to permit persons to whom the Software is
furnished to do so, subject to the following conditions:

The above copyright notice and this permission notice shall be included in all
copies or substantial portions of the Software.

THE SOFTWARE IS PROVIDED "AS IS", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR
IMPLIED, INCLUDING BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY,
FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT. IN NO EVENT SHALL THE
AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER
LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM,
OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN THE
SOFTWARE.
*/
#pragma once

// ---- layerprof/layerprof.h
/* layerprof for C99. One C++ file of the program holds the implementation:
 *
 *   #define LAYERPROF_IMPLEMENTATION
 *   #include <layerprof/layerprof.h>
 *
 * Use the macros, which compile to nothing with LAYERPROF_ENABLED=0. In C++ this header gives the
 * C++ macros instead, and the functions below. */
#ifndef LAYERPROF_H
#define LAYERPROF_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* 0 if it is not recorded. */
typedef uint32_t layerprof_span;

/* From one of the four functions below. All zeros is no cost. */
typedef struct layerprof_cost {
  int64_t kind;
  int64_t arguments[8];
} layerprof_cost;

enum {
  layerprof_cost_none,
  layerprof_cost_raw,
  layerprof_cost_gemm,
  layerprof_cost_conv2d,
  layerprof_cost_attention
};

/* A negative count is unknown. */
static inline layerprof_cost layerprof_raw_cost(int64_t macs, int64_t other_ops, int64_t bytes,
                                                int64_t params) {
  const layerprof_cost cost = {layerprof_cost_raw, {macs, other_ops, bytes, params}};
  return cost;
}

/* An m by k matrix times a k by n one. This and the next two are of float32. */
static inline layerprof_cost layerprof_gemm(int64_t m, int64_t n, int64_t k) {
  const layerprof_cost cost = {layerprof_cost_gemm, {m, n, k}};
  return cost;
}

/* With a bias, on one image of this height and width. */
static inline layerprof_cost layerprof_conv2d(int64_t in_channels, int64_t out_channels,
                                              int64_t kernel_size, int64_t stride, int64_t padding,
                                              int64_t groups, int64_t height, int64_t width) {
  const layerprof_cost cost = {
      layerprof_cost_conv2d,
      {in_channels, out_channels, kernel_size, stride, padding, groups, height, width}};
  return cost;
}

static inline layerprof_cost layerprof_attention(int64_t heads, int64_t key_heads, int64_t queries,
                                                 int64_t keys, int64_t head_width) {
  const layerprof_cost cost = {layerprof_cost_attention,
                               {heads, key_heads, queries, keys, head_width}};
  return cost;
}

/* A scope or a span, for other threads to adopt. It can be copied. All zeros changes nothing. */
typedef struct layerprof_context {
  uint64_t opaque[8];
} layerprof_context;

typedef struct layerprof_adoption {
  uint64_t opaque[8];
} layerprof_adoption;

enum { layerprof_kind_span, layerprof_kind_step, layerprof_kind_async, layerprof_kind_async_step };

#define LAYERPROF_NO_INDEX INT64_MIN

/* What the macros call. `cost` and `file` may be null. */
layerprof_span layerprof_begin(int kind, const char* name, int64_t index,
                               const layerprof_cost* cost, const char* file, int line);
layerprof_span layerprof_next(layerprof_span last, const char* name, int64_t index,
                              const layerprof_cost* cost, const char* file, int line);
void layerprof_end(layerprof_span span);
void layerprof_describe(const char* op, const char* kernel);
void layerprof_items(int64_t count);
void layerprof_counter(const char* name, double value);
void layerprof_record_duration_ns(const char* name, double ns);
void layerprof_record_allocation(const char* pool, const void* address, size_t size_bytes);
void layerprof_record_free(const char* pool, const void* address);

layerprof_context layerprof_current_context(void);
layerprof_context layerprof_span_context(layerprof_span span);
layerprof_adoption layerprof_begin_adoption(layerprof_context context);
void layerprof_end_adoption(layerprof_adoption* adoption);
void layerprof_set_thread_name(const char* name);

void layerprof_begin_session(void);
void layerprof_end_session(void);
void layerprof_set_recording(int on);
void layerprof_reset(void);
void layerprof_flush_trace(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#ifndef __cplusplus
// ---- layerprof/c/macros.h
/* The macros for C. They have the names of the C++ ones, and take a layerprof_cost for an op. */

#ifndef LAYERPROF_ENABLED
#define LAYERPROF_ENABLED 1
#endif
#ifndef LAYERPROF_SHORT_MACROS
#define LAYERPROF_SHORT_MACROS 1
#endif

/* clang-format off */

#define LAYERPROF_PASTE(a, b) a##b
#define LAYERPROF_JOIN(a, b) LAYERPROF_PASTE(a, b)
#define LAYERPROF_UNIQUE LAYERPROF_JOIN(layerprof_object_, __COUNTER__)

/* A cost may be left out, so the arguments are counted. */
#define LAYERPROF_TAKE_THIRD(a, b, taken, ...) taken
#define LAYERPROF_C_WITH_COST(name, index, cost) name, index, (const layerprof_cost[]){cost}
#define LAYERPROF_C_WITHOUT_COST(name, index) name, index, NULL
#define LAYERPROF_TAKE_FOURTH(a, b, c, taken, ...) taken
#define LAYERPROF_C_INDEXED(...) \
  LAYERPROF_TAKE_FOURTH(__VA_ARGS__, LAYERPROF_C_WITH_COST, LAYERPROF_C_WITHOUT_COST, ~, ~)(__VA_ARGS__), __FILE__, __LINE__
#define LAYERPROF_C_PLAIN_WITH_COST(name, cost) LAYERPROF_C_INDEXED(name, LAYERPROF_NO_INDEX, cost)
#define LAYERPROF_C_PLAIN_WITHOUT_COST(name) LAYERPROF_C_INDEXED(name, LAYERPROF_NO_INDEX)
#define LAYERPROF_C_PLAIN(...) \
  LAYERPROF_TAKE_THIRD(__VA_ARGS__, LAYERPROF_C_PLAIN_WITH_COST, LAYERPROF_C_PLAIN_WITHOUT_COST, ~)(__VA_ARGS__)

#if LAYERPROF_ENABLED
#define LAYERPROF_C_DO(...) (__VA_ARGS__)
#define LAYERPROF_C_GET(...) (__VA_ARGS__)
#define LAYERPROF_C_KEEP_AS(type, id, attribute, ...) type id attribute = __VA_ARGS__
#else
/* sizeof uses the arguments without evaluating them, and needs no implementation. */
#define LAYERPROF_C_DO(...) ((void)sizeof((void)(__VA_ARGS__), 0))
#define LAYERPROF_C_GET(...) (LAYERPROF_C_DO(__VA_ARGS__), (layerprof_span)0)
#define LAYERPROF_C_KEEP_AS(type, id, attribute, ...) type id = {0}; (void)id; LAYERPROF_C_DO(__VA_ARGS__)
#endif

/* Expressions: (name) or (name, cost), and with an index (name, index) or (name, index, cost). */
#define LAYERPROF_C_BEGIN(kind, arguments) LAYERPROF_C_GET(layerprof_begin(layerprof_kind_##kind, arguments))
#define LAYERPROF_BEGIN_SPAN(...) LAYERPROF_C_BEGIN(span, LAYERPROF_C_PLAIN(__VA_ARGS__))
#define LAYERPROF_BEGIN_SPAN_INDEXED(...) LAYERPROF_C_BEGIN(span, LAYERPROF_C_INDEXED(__VA_ARGS__))
#define LAYERPROF_BEGIN_STEP(...) LAYERPROF_C_BEGIN(step, LAYERPROF_C_PLAIN(__VA_ARGS__))
#define LAYERPROF_BEGIN_ASYNC(...) LAYERPROF_C_BEGIN(async, LAYERPROF_C_PLAIN(__VA_ARGS__))
#define LAYERPROF_BEGIN_ASYNC_STEP(...) LAYERPROF_C_BEGIN(async_step, LAYERPROF_C_PLAIN(__VA_ARGS__))
#define LAYERPROF_END_SPAN(span) LAYERPROF_C_DO(layerprof_end(span))

/* `id` is a SEQUENCE, or any layerprof_span variable that starts as 0. */
#define LAYERPROF_NEXT(id, ...) LAYERPROF_C_DO(id = layerprof_next(id, LAYERPROF_C_PLAIN(__VA_ARGS__)))
#define LAYERPROF_NEXT_INDEXED(id, ...) LAYERPROF_C_DO(id = layerprof_next(id, LAYERPROF_C_INDEXED(__VA_ARGS__)))
#define LAYERPROF_END_SEQUENCE(id) LAYERPROF_C_DO(layerprof_end(id), id = 0)

/* Of the innermost scope or span. Either name may be null. */
#define LAYERPROF_DESCRIBE(op, kernel) LAYERPROF_C_DO(layerprof_describe(op, kernel))
#define LAYERPROF_ITEMS(count) LAYERPROF_C_DO(layerprof_items(count))

#define LAYERPROF_COUNTER(name, value) LAYERPROF_C_DO(layerprof_counter(name, value))
#define LAYERPROF_RECORD_DURATION_NS(name, ns) LAYERPROF_C_DO(layerprof_record_duration_ns(name, ns))
#define LAYERPROF_RECORD_ALLOCATION(pool, address, size_bytes) \
  LAYERPROF_C_DO(layerprof_record_allocation(pool, address, size_bytes))
#define LAYERPROF_RECORD_FREE(pool, address) LAYERPROF_C_DO(layerprof_record_free(pool, address))

/* These declare `id`. */
#define LAYERPROF_CONTEXT(id) LAYERPROF_C_KEEP_AS(layerprof_context, id, , layerprof_current_context())
#define LAYERPROF_SPAN_CONTEXT(id, span) LAYERPROF_C_KEEP_AS(layerprof_context, id, , layerprof_span_context(span))
#define LAYERPROF_BEGIN_ADOPT(id, context) LAYERPROF_C_KEEP_AS(layerprof_adoption, id, , layerprof_begin_adoption(context))
#define LAYERPROF_END_ADOPT(id) LAYERPROF_C_DO(layerprof_end_adoption(&id))

/* Applies the LAYERPROF_* environment variables, and reports at END_SESSION or at exit. */
#define LAYERPROF_SESSION() LAYERPROF_C_DO(layerprof_begin_session())
#define LAYERPROF_END_SESSION() LAYERPROF_C_DO(layerprof_end_session())
#define LAYERPROF_THREAD_NAME(name) LAYERPROF_C_DO(layerprof_set_thread_name(name))
#define LAYERPROF_SET_RECORDING(on) LAYERPROF_C_DO(layerprof_set_recording(on))
#define LAYERPROF_RESET() LAYERPROF_C_DO(layerprof_reset())
#define LAYERPROF_FLUSH_TRACE() LAYERPROF_C_DO(layerprof_flush_trace())

/* These last for the rest of the block, which takes a compiler with the cleanup attribute. */
#if defined(__GNUC__) || defined(__clang__)

#if LAYERPROF_ENABLED
static inline void layerprof_end_variable(const layerprof_span* span) { layerprof_end(*span); }
#endif

#define LAYERPROF_UNTIL_BLOCK_ENDS(type, id, end, ...) \
  LAYERPROF_C_KEEP_AS(type, id, __attribute__((cleanup(end), unused)), __VA_ARGS__)
#define LAYERPROF_C_SCOPED(id, ...) LAYERPROF_UNTIL_BLOCK_ENDS(layerprof_span, id, layerprof_end_variable, __VA_ARGS__)
#define LAYERPROF_SCOPE(...) LAYERPROF_C_SCOPED(LAYERPROF_UNIQUE, LAYERPROF_BEGIN_SPAN(__VA_ARGS__))
#define LAYERPROF_SCOPE_INDEXED(...) LAYERPROF_C_SCOPED(LAYERPROF_UNIQUE, LAYERPROF_BEGIN_SPAN_INDEXED(__VA_ARGS__))
#define LAYERPROF_FUNCTION() LAYERPROF_SCOPE(__func__)
#define LAYERPROF_STEP(...) LAYERPROF_C_SCOPED(LAYERPROF_UNIQUE, LAYERPROF_BEGIN_STEP(__VA_ARGS__))
#define LAYERPROF_SEQUENCE(id) LAYERPROF_C_SCOPED(id, 0)
#define LAYERPROF_ADOPT(context) LAYERPROF_UNTIL_BLOCK_ENDS( \
  layerprof_adoption, LAYERPROF_UNIQUE, layerprof_end_adoption, layerprof_begin_adoption(context))

#endif

/* clang-format on */

// ---- layerprof/short_macros.h
// PROFILE_X for each LAYERPROF_X. A name that the host has already defined is left alone.
// C and C++ share this file.

#if LAYERPROF_SHORT_MACROS

// clang-format off
#define LAYERPROF_TAKEN(name)                                                      \
  "layerprof: PROFILE_" name " is already defined, so write LAYERPROF_" name ". " \
  "LAYERPROF_SHORT_MACROS=0 silences this."
// clang-format on

#ifdef PROFILE_SCOPE
#pragma message(LAYERPROF_TAKEN("SCOPE"))
#else
#define PROFILE_SCOPE LAYERPROF_SCOPE
#endif

#ifdef PROFILE_SCOPE_AT
#pragma message(LAYERPROF_TAKEN("SCOPE_AT"))
#else
#define PROFILE_SCOPE_AT LAYERPROF_SCOPE_AT
#endif

#ifdef PROFILE_FUNCTION
#pragma message(LAYERPROF_TAKEN("FUNCTION"))
#else
#define PROFILE_FUNCTION LAYERPROF_FUNCTION
#endif

#ifdef PROFILE_FUNCTION_AT
#pragma message(LAYERPROF_TAKEN("FUNCTION_AT"))
#else
#define PROFILE_FUNCTION_AT LAYERPROF_FUNCTION_AT
#endif

#ifdef PROFILE_STEP
#pragma message(LAYERPROF_TAKEN("STEP"))
#else
#define PROFILE_STEP LAYERPROF_STEP
#endif

#ifdef PROFILE_SEQUENCE
#pragma message(LAYERPROF_TAKEN("SEQUENCE"))
#else
#define PROFILE_SEQUENCE LAYERPROF_SEQUENCE
#endif

#ifdef PROFILE_SEQUENCE_AT
#pragma message(LAYERPROF_TAKEN("SEQUENCE_AT"))
#else
#define PROFILE_SEQUENCE_AT LAYERPROF_SEQUENCE_AT
#endif

#ifdef PROFILE_NEXT
#pragma message(LAYERPROF_TAKEN("NEXT"))
#else
#define PROFILE_NEXT LAYERPROF_NEXT
#endif

#ifdef PROFILE_COUNTER
#pragma message(LAYERPROF_TAKEN("COUNTER"))
#else
#define PROFILE_COUNTER LAYERPROF_COUNTER
#endif

#ifdef PROFILE_COUNTER_AT
#pragma message(LAYERPROF_TAKEN("COUNTER_AT"))
#else
#define PROFILE_COUNTER_AT LAYERPROF_COUNTER_AT
#endif

#ifdef PROFILE_CALL
#pragma message(LAYERPROF_TAKEN("CALL"))
#else
#define PROFILE_CALL LAYERPROF_CALL
#endif

#ifdef PROFILE_CALL_AS
#pragma message(LAYERPROF_TAKEN("CALL_AS"))
#else
#define PROFILE_CALL_AS LAYERPROF_CALL_AS
#endif

#ifdef PROFILE_WRAP
#pragma message(LAYERPROF_TAKEN("WRAP"))
#else
#define PROFILE_WRAP LAYERPROF_WRAP
#endif

#ifdef PROFILE_LABEL
#pragma message(LAYERPROF_TAKEN("LABEL"))
#else
#define PROFILE_LABEL LAYERPROF_LABEL
#endif

#ifdef PROFILE_THREAD_NAME
#pragma message(LAYERPROF_TAKEN("THREAD_NAME"))
#else
#define PROFILE_THREAD_NAME LAYERPROF_THREAD_NAME
#endif

#ifdef PROFILE_SET_RECORDING
#pragma message(LAYERPROF_TAKEN("SET_RECORDING"))
#else
#define PROFILE_SET_RECORDING LAYERPROF_SET_RECORDING
#endif

#ifdef PROFILE_RESET
#pragma message(LAYERPROF_TAKEN("RESET"))
#else
#define PROFILE_RESET LAYERPROF_RESET
#endif

#ifdef PROFILE_FLUSH_TRACE
#pragma message(LAYERPROF_TAKEN("FLUSH_TRACE"))
#else
#define PROFILE_FLUSH_TRACE LAYERPROF_FLUSH_TRACE
#endif

#ifdef PROFILE_SESSION
#pragma message(LAYERPROF_TAKEN("SESSION"))
#else
#define PROFILE_SESSION LAYERPROF_SESSION
#endif

#ifdef PROFILE_BEGIN_SPAN
#pragma message(LAYERPROF_TAKEN("BEGIN_SPAN"))
#else
#define PROFILE_BEGIN_SPAN LAYERPROF_BEGIN_SPAN
#endif

#ifdef PROFILE_BEGIN_STEP
#pragma message(LAYERPROF_TAKEN("BEGIN_STEP"))
#else
#define PROFILE_BEGIN_STEP LAYERPROF_BEGIN_STEP
#endif

#ifdef PROFILE_BEGIN_ASYNC
#pragma message(LAYERPROF_TAKEN("BEGIN_ASYNC"))
#else
#define PROFILE_BEGIN_ASYNC LAYERPROF_BEGIN_ASYNC
#endif

#ifdef PROFILE_BEGIN_ASYNC_STEP
#pragma message(LAYERPROF_TAKEN("BEGIN_ASYNC_STEP"))
#else
#define PROFILE_BEGIN_ASYNC_STEP LAYERPROF_BEGIN_ASYNC_STEP
#endif

#ifdef PROFILE_END_SPAN
#pragma message(LAYERPROF_TAKEN("END_SPAN"))
#else
#define PROFILE_END_SPAN LAYERPROF_END_SPAN
#endif

#ifdef PROFILE_DESCRIBE
#pragma message(LAYERPROF_TAKEN("DESCRIBE"))
#else
#define PROFILE_DESCRIBE LAYERPROF_DESCRIBE
#endif

#ifdef PROFILE_ITEMS
#pragma message(LAYERPROF_TAKEN("ITEMS"))
#else
#define PROFILE_ITEMS LAYERPROF_ITEMS
#endif

#ifdef PROFILE_RECORD_DURATION
#pragma message(LAYERPROF_TAKEN("RECORD_DURATION"))
#else
#define PROFILE_RECORD_DURATION LAYERPROF_RECORD_DURATION
#endif

#ifdef PROFILE_RECORD_INTERVAL
#pragma message(LAYERPROF_TAKEN("RECORD_INTERVAL"))
#else
#define PROFILE_RECORD_INTERVAL LAYERPROF_RECORD_INTERVAL
#endif

#ifdef PROFILE_CONTEXT
#pragma message(LAYERPROF_TAKEN("CONTEXT"))
#else
#define PROFILE_CONTEXT LAYERPROF_CONTEXT
#endif

#ifdef PROFILE_ADOPT
#pragma message(LAYERPROF_TAKEN("ADOPT"))
#else
#define PROFILE_ADOPT LAYERPROF_ADOPT
#endif

#ifdef PROFILE_RECORD_ALLOCATION
#pragma message(LAYERPROF_TAKEN("RECORD_ALLOCATION"))
#else
#define PROFILE_RECORD_ALLOCATION LAYERPROF_RECORD_ALLOCATION
#endif

#ifdef PROFILE_RECORD_FREE
#pragma message(LAYERPROF_TAKEN("RECORD_FREE"))
#else
#define PROFILE_RECORD_FREE LAYERPROF_RECORD_FREE
#endif

#ifdef PROFILE_RECORD_ALLOCATED_BYTES
#pragma message(LAYERPROF_TAKEN("RECORD_ALLOCATED_BYTES"))
#else
#define PROFILE_RECORD_ALLOCATED_BYTES LAYERPROF_RECORD_ALLOCATED_BYTES
#endif

#ifdef PROFILE_RECORD_FREED_BYTES
#pragma message(LAYERPROF_TAKEN("RECORD_FREED_BYTES"))
#else
#define PROFILE_RECORD_FREED_BYTES LAYERPROF_RECORD_FREED_BYTES
#endif

#ifdef PROFILE_GLOBAL_NEW
#pragma message(LAYERPROF_TAKEN("GLOBAL_NEW"))
#else
#define PROFILE_GLOBAL_NEW LAYERPROF_GLOBAL_NEW
#endif

#ifdef PROFILE_CUDA_MALLOC
#pragma message(LAYERPROF_TAKEN("CUDA_MALLOC"))
#else
#define PROFILE_CUDA_MALLOC LAYERPROF_CUDA_MALLOC
#endif

#ifdef PROFILE_CUDA_FREE
#pragma message(LAYERPROF_TAKEN("CUDA_FREE"))
#else
#define PROFILE_CUDA_FREE LAYERPROF_CUDA_FREE
#endif

#ifdef PROFILE_CUDA_SCOPE
#pragma message(LAYERPROF_TAKEN("CUDA_SCOPE"))
#else
#define PROFILE_CUDA_SCOPE LAYERPROF_CUDA_SCOPE
#endif

#ifdef PROFILE_CUDA_CALL
#pragma message(LAYERPROF_TAKEN("CUDA_CALL"))
#else
#define PROFILE_CUDA_CALL LAYERPROF_CUDA_CALL
#endif

#ifdef PROFILE_CUDA_WRAP
#pragma message(LAYERPROF_TAKEN("CUDA_WRAP"))
#else
#define PROFILE_CUDA_WRAP LAYERPROF_CUDA_WRAP
#endif

#ifdef PROFILE_CUDA_COPY
#pragma message(LAYERPROF_TAKEN("CUDA_COPY"))
#else
#define PROFILE_CUDA_COPY LAYERPROF_CUDA_COPY
#endif

#ifdef PROFILE_CUDA_CAPTURE
#pragma message(LAYERPROF_TAKEN("CUDA_CAPTURE"))
#else
#define PROFILE_CUDA_CAPTURE LAYERPROF_CUDA_CAPTURE
#endif

#ifdef PROFILE_CUDA_GRAPH_LAUNCH
#pragma message(LAYERPROF_TAKEN("CUDA_GRAPH_LAUNCH"))
#else
#define PROFILE_CUDA_GRAPH_LAUNCH LAYERPROF_CUDA_GRAPH_LAUNCH
#endif

#ifdef PROFILE_CUDA_FLUSH
#pragma message(LAYERPROF_TAKEN("CUDA_FLUSH"))
#else
#define PROFILE_CUDA_FLUSH LAYERPROF_CUDA_FLUSH
#endif

#ifdef PROFILE_KEEP
#pragma message(LAYERPROF_TAKEN("KEEP"))
#else
#define PROFILE_KEEP LAYERPROF_KEEP
#endif

#ifndef __cplusplus

#ifdef PROFILE_SCOPE_INDEXED
#pragma message(LAYERPROF_TAKEN("SCOPE_INDEXED"))
#else
#define PROFILE_SCOPE_INDEXED LAYERPROF_SCOPE_INDEXED
#endif

#ifdef PROFILE_BEGIN_SPAN_INDEXED
#pragma message(LAYERPROF_TAKEN("BEGIN_SPAN_INDEXED"))
#else
#define PROFILE_BEGIN_SPAN_INDEXED LAYERPROF_BEGIN_SPAN_INDEXED
#endif

#ifdef PROFILE_NEXT_INDEXED
#pragma message(LAYERPROF_TAKEN("NEXT_INDEXED"))
#else
#define PROFILE_NEXT_INDEXED LAYERPROF_NEXT_INDEXED
#endif

#ifdef PROFILE_RECORD_DURATION_NS
#pragma message(LAYERPROF_TAKEN("RECORD_DURATION_NS"))
#else
#define PROFILE_RECORD_DURATION_NS LAYERPROF_RECORD_DURATION_NS
#endif

#ifdef PROFILE_SPAN_CONTEXT
#pragma message(LAYERPROF_TAKEN("SPAN_CONTEXT"))
#else
#define PROFILE_SPAN_CONTEXT LAYERPROF_SPAN_CONTEXT
#endif

#ifdef PROFILE_BEGIN_ADOPT
#pragma message(LAYERPROF_TAKEN("BEGIN_ADOPT"))
#else
#define PROFILE_BEGIN_ADOPT LAYERPROF_BEGIN_ADOPT
#endif

#ifdef PROFILE_END_ADOPT
#pragma message(LAYERPROF_TAKEN("END_ADOPT"))
#else
#define PROFILE_END_ADOPT LAYERPROF_END_ADOPT
#endif

#ifdef PROFILE_END_SEQUENCE
#pragma message(LAYERPROF_TAKEN("END_SEQUENCE"))
#else
#define PROFILE_END_SEQUENCE LAYERPROF_END_SEQUENCE
#endif

#ifdef PROFILE_END_SESSION
#pragma message(LAYERPROF_TAKEN("END_SESSION"))
#else
#define PROFILE_END_SESSION LAYERPROF_END_SESSION
#endif

#endif

#endif
#else
#include <layerprof/layerprof.hpp>

// ---- layerprof/c/cost.hpp
// A layerprof_cost as the op that it names. layerprof.h includes this after its declarations.

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

// Gives use(request).
template <class Name, class Use>
auto with_c_cost(Site<0> site, const Name& name, const layerprof_cost* cost, Use use) noexcept {
  if (cost == nullptr) return use(request(site, name));
  const std::int64_t* given = cost->arguments;
  switch (cost->kind) {
    case layerprof_cost_raw:
      return use(request(site, name, Cost{given[0], given[1], given[2], given[3]}));
    case layerprof_cost_gemm:
      return use(request(site, name, op::Gemm{given[0], given[1], given[2]}));
    case layerprof_cost_conv2d: {
      const op::Conv2d conv{given[0], given[1], given[2], given[3], given[4], 1, given[5]};
      return use(request(site, name, conv, Shape{1, given[0], given[6], given[7]}));
    }
    case layerprof_cost_attention: {
      const Shape keys{given[1], given[3], given[4]};
      return use(
          request(site, name, op::Attention{}, Shape{given[0], given[2], given[4]}, keys, keys));
    }
    default: return use(request(site, name));
  }
}

}  // namespace detail

// For a header that C and C++ share.
template <>
struct op_traits<layerprof_cost> {
  static constexpr const char* name = "";

  static Cost cost(const layerprof_cost& given) noexcept {
    return detail::with_c_cost({}, "", &given, [](const auto& request) {
      if constexpr (detail::declares<decltype(request.declared())>) {
        return request.declared().cost();
      } else {
        return Cost{};
      }
    });
  }
};

LAYERPROF_NAMESPACE_END
#endif

#endif

#if defined(LAYERPROF_IMPLEMENTATION) && !defined(LAYERPROF_IS_IMPLEMENTED)
#define LAYERPROF_IS_IMPLEMENTED
#ifndef __cplusplus
#error "Define LAYERPROF_IMPLEMENTATION in a C++ file."
#endif
// ---- layerprof/c/implementation.hpp
// The C functions, for the one file that defines LAYERPROF_IMPLEMENTATION.

#if LAYERPROF_ENABLED

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <class Use>
layerprof_span with_c_request(const char* name, std::int64_t index, const layerprof_cost* cost,
                              const char* file, int line, Use use) noexcept {
  const Site<0> site{{file, static_cast<std::size_t>(line)}};
  return index == LAYERPROF_NO_INDEX ? with_c_cost(site, name, cost, use)
                                     : with_c_cost(site, indexed(name, index), cost, use);
}

// C keeps these as words.
template <class To, class From>
To copy_start(const From& from) noexcept {
  To to{};
  std::memcpy(static_cast<void*>(&to), &from, smaller(sizeof to, sizeof from));
  return to;
}
static_assert(sizeof(Context) <= sizeof(layerprof_context) &&
              sizeof(OpenAdoption) <= sizeof(layerprof_adoption));

}  // namespace detail
LAYERPROF_NAMESPACE_END

// NOLINTBEGIN(misc-definitions-in-headers): one file includes this

layerprof_span layerprof_begin(int kind, const char* name, int64_t index,
                               const layerprof_cost* cost, const char* file, int line) {
  using layerprof::detail::begin_any_span;
  using layerprof::detail::PathKind;
  return layerprof::detail::with_c_request(
      name, index, cost, file, line, [kind](const auto& request) {
        switch (kind) {
          case layerprof_kind_step: return begin_any_span<PathKind::step>(request);
          case layerprof_kind_async: return begin_any_span<PathKind::async>(request);
          case layerprof_kind_async_step: return begin_any_span<PathKind::async_step>(request);
          default: return begin_any_span<PathKind::scope>(request);
        }
      });
}

layerprof_span layerprof_next(layerprof_span last, const char* name, int64_t index,
                              const layerprof_cost* cost, const char* file, int line) {
  return layerprof::detail::with_c_request(
      name, index, cost, file, line,
      [last](const auto& request) { return layerprof::detail::next_span(last, request); });
}

void layerprof_end(layerprof_span span) { layerprof::end_span(span); }

void layerprof_describe(const char* op, const char* kernel) {
  layerprof::describe(layerprof::Details().op(op).kernel(kernel));
}

void layerprof_items(int64_t count) { LAYERPROF_ITEMS(count); }

void layerprof_counter(const char* name, double value) {
  layerprof::detail::sample_counter<true>(layerprof::detail::Site<0>{}, name, value);
}

void layerprof_record_duration_ns(const char* name, double ns) {
  layerprof::record_duration(name, layerprof::Duration::nanoseconds(ns));
}

void layerprof_record_allocation(const char* pool, const void* address, size_t size_bytes) {
  layerprof::record_allocation(pool, address, size_bytes);
}

void layerprof_record_free(const char* pool, const void* address) {
  layerprof::record_free(pool, address);
}

layerprof_context layerprof_current_context() {
  return layerprof::detail::copy_start<layerprof_context>(layerprof::current_context());
}

layerprof_context layerprof_span_context(layerprof_span span) {
  return layerprof::detail::copy_start<layerprof_context>(
      layerprof::detail::ContextAccess::of_span(span));
}

layerprof_adoption layerprof_begin_adoption(layerprof_context context) {
  using layerprof::detail::copy_start;
  return copy_start<layerprof_adoption>(
      layerprof::detail::begin_adoption(copy_start<layerprof::Context>(context)));
}

void layerprof_end_adoption(layerprof_adoption* adoption) {
  if (adoption == nullptr) return;
  end_adoption(layerprof::detail::copy_start<layerprof::detail::OpenAdoption>(*adoption));
  *adoption = {};  // so that a second end does nothing
}

void layerprof_set_thread_name(const char* name) { layerprof::set_thread_name(name); }

void layerprof_begin_session() { layerprof::detail::begin_session({}); }
void layerprof_end_session() { layerprof::detail::ModuleSession<void>::end(); }
void layerprof_set_recording(int on) { layerprof::set_recording(on != 0); }
void layerprof_reset() { layerprof::reset(); }
void layerprof_flush_trace() { layerprof::flush_trace(); }

// NOLINTEND(misc-definitions-in-headers)

#endif
#endif
