// PROFILE_X for each LAYERPROF_X. A name that the host has already defined is left alone.
#pragma once

#include "layerprof/config.hpp"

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

#endif
