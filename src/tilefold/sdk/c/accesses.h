/* What accesses.c and a chip's library expect of each other. chips/instrumentation.py says how to build them. */
#ifndef TILEFOLD_ACCESSES_H
#define TILEFOLD_ACCESSES_H

#include <stddef.h>
#include <stdint.h>

/* chips/instrumentation.py knows our own sources by this name. */
static const char tilefold_own_source __attribute__((used)) = 0;

/* An atomic update, such as an exchange, is both. */
enum { TILEFOLD_READ = 1, TILEFOLD_WRITE = 2 };

/* Each chip defines this function. It hears of every access to any memory, on any thread, even before constructors
   have run, so it must dismiss most addresses quickly. `size` is never 0, and `caller` is a return address. */
void tilefold_access(const void *address, size_t size, int kind, void *caller);

/* A chip may also define the next five. By default, copies and atomic operations go to tilefold_access. */

/* Bytes have been moved without being looked at. `to` is null if the compiler does not say where they go. */
void tilefold_copy(const void *to, const void *from, size_t size, void *caller);
/* A structure is about to be assigned. The write has been reported already, and `to` is only a likely guess. */
void tilefold_assign(const void *to, const void *from, size_t size, void *caller);
/* These two calls enclose an atomic operation. `order` is one of the __ATOMIC_ constants. */
void tilefold_before_atomic(const void *address);
void tilefold_after_atomic(const void *address, size_t size, int kind, int order, void *caller);
void tilefold_fence(int order);

/* accesses.c defines the rest. */

/* Whether some source was compiled with our flags, and whether the file that holds accesses.c was linked with them. */
int tilefold_is_instrumented(void);
int tilefold_is_wrapped(void);
/* Gives the return addresses of this thread's instrumented functions, innermost first, and returns their number.
   They lead to the user's line when an access is made inside a template of the C++ library. */
int tilefold_callers(void **frames, int most);
/* This number changes whenever those return addresses do. */
uint64_t tilefold_callers_hash(void);

#endif
