// For what runs for every cell, where a call, or saving registers for one that is seldom made,
// would cost as much as the work.
#pragma once

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE static __attribute__((noinline))
#define RARE static __attribute__((cold, noinline))
