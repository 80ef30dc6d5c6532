/* Checks each access of the program against the shadow of pinned memory. See acl/runtime/pinned.py. */

/* It is included, and not linked, so that tilefold_access is compiled into each function that the program calls. */
#include "accesses.c"

#include <errno.h>

#include "forward.h"
#include "internal.h"

typedef uint64_t __attribute__((aligned(1), may_alias)) EightBytes;

static uintptr_t pinned_start;
static size_t pinned_size;
static const unsigned char *pinned_shadow;

void tilefold_watch_pinned(const char *start, const unsigned char *shadow) {
    pinned_start = (uintptr_t)start;
    pinned_shadow = shadow;
    __atomic_store_n(&pinned_size, (uintptr_t)shadow - pinned_start, __ATOMIC_RELEASE);
}

/* A faulty loop would otherwise enter Python for each of its elements. */
static int is_new_place(void *caller) {
    enum { PLACES_KEPT = 4093 };
    static uint64_t places[PLACES_KEPT];
    uint64_t place = tilefold_callers_hash() + (uintptr_t)caller;
    return __atomic_exchange_n(&places[place % PLACES_KEPT], place, __ATOMIC_RELAXED) != place;
}

static int is_forbidden(const unsigned char *shadow, size_t size, int kind) {
    uint64_t rules = 0;
    size_t done = 0;
    for (; done + 8 <= size; done += 8) rules |= *(const EightBytes *)(shadow + done);
    for (; done < size; done++) rules |= shadow[done];
    return (rules & (uint64_t)kind * 0x0101010101010101u) != 0;
}

__attribute__((noinline)) static void check_pinned(size_t offset, size_t size, int kind, void *caller) {
    size_t inside = size < pinned_size - offset ? size : pinned_size - offset;
    if (!is_forbidden(pinned_shadow + offset, inside, kind) || !is_new_place(caller)) return;
    int programs_errno = errno;
    tilefold_forward("pinned access", 0, (const int64_t[]){W(pinned_start + offset), W(size), kind});
    errno = programs_errno;
}

__attribute__((always_inline)) inline void tilefold_access(const void *address, size_t size, int kind, void *caller) {
    size_t watched = __atomic_load_n(&pinned_size, __ATOMIC_ACQUIRE);
    size_t offset = (uintptr_t)address - pinned_start;
    if (offset >= watched) return;
    if (size <= sizeof(EightBytes) && !*(const EightBytes *)(pinned_shadow + offset)) return; /* the usual case */
    check_pinned(offset, size, kind, caller);
}
