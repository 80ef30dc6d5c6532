/* Tells a chip of each access that a program makes. It stands in for ThreadSanitizer's library, whose functions the
   compiler calls, and wraps the functions of the C library that touch the program's memory. See accesses.h. */
#undef _FORTIFY_SOURCE
#define _GNU_SOURCE
#include "accesses.h"

#include <ctype.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#define CALLER __builtin_return_address(0)
#define WEAK __attribute__((weak))

static void report(const void *address, size_t size, int kind, void *caller) {
    if (size) tilefold_access(address, size, kind, caller);
}

#define READS(address, size) report(address, size, TILEFOLD_READ, CALLER)
#define WRITES(address, size) report(address, size, TILEFOLD_WRITE, CALLER)
#define COPIES(to, from, size) ((size) > 0 ? tilefold_copy(to, from, size, CALLER) : (void)0)

/* Defaults for what a chip need not define. */

WEAK void tilefold_copy(const void *to, const void *from, size_t size, void *caller) {
    report(from, size, TILEFOLD_READ, caller);
    if (to) report(to, size, TILEFOLD_WRITE, caller);
}

WEAK void tilefold_assign(const void *to, const void *from, size_t size, void *caller) {
    (void)to;
    tilefold_copy(NULL, from, size, caller);
}

WEAK void tilefold_before_atomic(const void *address) { (void)address; }

WEAK void tilefold_after_atomic(const void *address, size_t size, int kind, int order, void *caller) {
    (void)order;
    report(address, size, kind & TILEFOLD_WRITE ? TILEFOLD_WRITE : TILEFOLD_READ, caller);
}

WEAK void tilefold_fence(int order) { (void)order; }

/* The call stack. It is a ring, so deep recursion and longjmp lose only the outer frames. */

enum { FRAMES_KEPT = 256 };
static __thread unsigned depth;
static __thread struct {
    void *caller;
    uint64_t hash;
} stack[FRAMES_KEPT];
static int is_instrumented;

void __tsan_init(void) { is_instrumented = 1; }

void __tsan_func_entry(void *caller) {
    uint64_t outer = stack[depth++ % FRAMES_KEPT].hash;
    stack[depth % FRAMES_KEPT].caller = caller;
    stack[depth % FRAMES_KEPT].hash = (outer + (uintptr_t)caller) * 0x9E3779B97F4A7C15u;
}

void __tsan_func_exit(void) { depth--; }

int tilefold_is_instrumented(void) { return is_instrumented; }

uint64_t tilefold_callers_hash(void) { return stack[depth % FRAMES_KEPT].hash; }

int tilefold_callers(void **frames, int most) {
    int count = 0;
    for (; count < most && count < FRAMES_KEPT && (unsigned)count < depth; count++)
        frames[count] = stack[(depth - count) % FRAMES_KEPT].caller;
    return count;
}

/* Plain reads and writes. */

#define DEFINE_ACCESS(name, size, kind) \
    void __tsan_##name##size(void *address) { tilefold_access(address, size, kind, CALLER); }
#define DEFINE_ACCESSES(size)                     \
    DEFINE_ACCESS(read, size, TILEFOLD_READ)      \
    DEFINE_ACCESS(write, size, TILEFOLD_WRITE)    \
    DEFINE_ACCESS(unaligned_read, size, TILEFOLD_READ) \
    DEFINE_ACCESS(unaligned_write, size, TILEFOLD_WRITE)

DEFINE_ACCESSES(1)
DEFINE_ACCESSES(2)
DEFINE_ACCESSES(4)
DEFINE_ACCESSES(8)
DEFINE_ACCESSES(16)

/* GCC reports the assignment of a structure as a write and then, a few instructions later, a read of the same size. */
enum { ASSIGNMENT_CODE_BYTES = 21 };
static __thread struct {
    void *address;
    size_t size;
    void *caller;
} assigned;

void __tsan_write_range(void *address, size_t size) {
    assigned.address = address;
    assigned.size = size;
    assigned.caller = CALLER;
    WRITES(address, size);
}

void __tsan_read_range(void *address, size_t size) {
    int is_assignment = size == assigned.size && (uintptr_t)CALLER - (uintptr_t)assigned.caller < ASSIGNMENT_CODE_BYTES;
    assigned.size = 0;
    if (is_assignment && size) tilefold_assign(assigned.address, address, size, CALLER);
    else COPIES(NULL, address, size);
}

void __tsan_vptr_read(void **slot) { READS(slot, sizeof *slot); }

void __tsan_vptr_update(void **slot, void *table) {
    if (*slot != table) WRITES(slot, sizeof *slot);
}

/* Clang calls these around functions that it does not instrument. */
void __tsan_ignore_thread_begin(void) {}
void __tsan_ignore_thread_end(void) {}

/* Atomic operations. Each is carried out in the strongest order, and reported with the one that was asked for. */

#define UPDATE (TILEFOLD_READ | TILEFOLD_WRITE)
#define ORDER(order) ((order) & 7) /* The higher bits are hints for the processor. */

#define DEFINE_UPDATE(bits, type, name, result)                                     \
    type __tsan_atomic##bits##_##name(type *address, type value, int order) {       \
        tilefold_before_atomic(address);                                            \
        type old = load##bits(address);                                             \
        while (!swap##bits(address, &old, result)) continue;                        \
        tilefold_after_atomic(address, sizeof old, UPDATE, ORDER(order), CALLER);   \
        return old;                                                                 \
    }

#define DEFINE_ATOMICS(bits, type)                                                                                   \
    type __tsan_atomic##bits##_load(type *address, int order) {                                                      \
        tilefold_before_atomic(address);                                                                             \
        type value = load##bits(address);                                                                            \
        tilefold_after_atomic(address, sizeof value, TILEFOLD_READ, ORDER(order), CALLER);                           \
        return value;                                                                                                \
    }                                                                                                                \
    void __tsan_atomic##bits##_store(type *address, type value, int order) {                                         \
        tilefold_before_atomic(address);                                                                             \
        type old = load##bits(address);                                                                              \
        while (!swap##bits(address, &old, value)) continue;                                                          \
        tilefold_after_atomic(address, sizeof value, TILEFOLD_WRITE, ORDER(order), CALLER);                          \
    }                                                                                                                \
    static int compare##bits(type *address, type *expected, type value, int order, int otherwise, void *caller) {    \
        tilefold_before_atomic(address);                                                                             \
        int swapped = swap##bits(address, expected, value);                                                          \
        int kind = swapped ? UPDATE : TILEFOLD_READ;                                                                 \
        tilefold_after_atomic(address, sizeof value, kind, ORDER(swapped ? order : otherwise), caller);              \
        return swapped;                                                                                              \
    }                                                                                                                \
    int __tsan_atomic##bits##_compare_exchange_strong(type *at, type *expected, type value, int order, int other) {  \
        return compare##bits(at, expected, value, order, other, CALLER);                                             \
    }                                                                                                                \
    int __tsan_atomic##bits##_compare_exchange_weak(type *at, type *expected, type value, int order, int other) {    \
        return compare##bits(at, expected, value, order, other, CALLER);                                             \
    }                                                                                                                \
    type __tsan_atomic##bits##_compare_exchange_val(type *at, type expected, type value, int order, int other) {     \
        compare##bits(at, &expected, value, order, other, CALLER);                                                   \
        return expected;                                                                                             \
    }                                                                                                                \
    DEFINE_UPDATE(bits, type, exchange, value)                                                                       \
    DEFINE_UPDATE(bits, type, fetch_add, old + value)                                                                \
    DEFINE_UPDATE(bits, type, fetch_sub, old - value)                                                                \
    DEFINE_UPDATE(bits, type, fetch_and, old & value)                                                                \
    DEFINE_UPDATE(bits, type, fetch_or, old | value)                                                                 \
    DEFINE_UPDATE(bits, type, fetch_xor, old ^ value)                                                                \
    DEFINE_UPDATE(bits, type, fetch_nand, ~(old & value))

#define DEFINE_NATIVE_ATOMICS(bits, type)                                                                    \
    static type load##bits(type *address) { return __atomic_load_n(address, __ATOMIC_SEQ_CST); }             \
    static int swap##bits(type *address, type *expected, type value) {                                       \
        return __atomic_compare_exchange_n(address, expected, value, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
    }                                                                                                        \
    DEFINE_ATOMICS(bits, type)

DEFINE_NATIVE_ATOMICS(8, uint8_t)
DEFINE_NATIVE_ATOMICS(16, uint16_t)
DEFINE_NATIVE_ATOMICS(32, uint32_t)
DEFINE_NATIVE_ATOMICS(64, uint64_t)

/* Sixteen bytes take a lock, so that no program needs libatomic on our account. */
static pthread_mutex_t wide_lock = PTHREAD_MUTEX_INITIALIZER;

static __uint128_t load128(__uint128_t *address) {
    pthread_mutex_lock(&wide_lock);
    __uint128_t value = *address;
    pthread_mutex_unlock(&wide_lock);
    return value;
}

static int swap128(__uint128_t *address, __uint128_t *expected, __uint128_t value) {
    pthread_mutex_lock(&wide_lock);
    int is_expected = *address == *expected;
    if (is_expected) *address = value;
    else *expected = *address;
    pthread_mutex_unlock(&wide_lock);
    return is_expected;
}

DEFINE_ATOMICS(128, __uint128_t)

void __tsan_atomic_thread_fence(int order) {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    tilefold_fence(ORDER(order));
}

void __tsan_atomic_signal_fence(int order) { (void)order; }

/* The C library. chips/instrumentation.py finds each wrapped name in this file, and has the linker send the program's
   calls here. The real function is weak, so that a program still links without those flags. */

#define WRAP(result, name, parameters, arguments, reports) \
    WEAK result __real_##name parameters;                  \
    result __wrap_##name parameters {                      \
        result returned = __real_##name arguments;         \
        reports;                                           \
        return returned;                                   \
    }
#define WRAP_VOID(name, parameters, arguments, reports) \
    WEAK void __real_##name parameters;                 \
    void __wrap_##name parameters {                     \
        __real_##name arguments;                        \
        reports;                                        \
    }

/* This measures a string, with its final zero, without calling a function that is wrapped. */
static size_t string_size(const char *text) { return strnlen(text, PTRDIFF_MAX) + 1; }

static size_t at_most(size_t size, size_t limit) { return size < limit ? size : limit; }

static size_t transferred(ssize_t count) { return count > 0 ? (size_t)count : 0; }

/* A comparison reads up to the first difference. */
static size_t compared(const char *a, const char *b, size_t limit, int stops_at_zero) {
    size_t same = 0;
    while (same < limit && a[same] == b[same] && (a[same] || !stops_at_zero)) same++;
    return at_most(same + 1, limit);
}

#define COMPARES(a, b, limit, stops_at_zero)            \
    size_t size = compared(a, b, limit, stops_at_zero); \
    READS(a, size);                                     \
    READS(b, size)
#define COPIES_STRING(to, from) READS(from, string_size(from)), WRITES(to, string_size(from))
#define PADS_STRING(to, from, n) READS(from, at_most(strnlen(from, n) + 1, n)), WRITES(to, n)
#define APPENDS(to, from) COPIES_STRING(to + string_size(to) - string_size(from), from)

WRAP(void *, memcpy, (void *to, const void *from, size_t n), (to, from, n), COPIES(to, from, n))
WRAP(void *, memmove, (void *to, const void *from, size_t n), (to, from, n), COPIES(to, from, n))
WRAP(void *, mempcpy, (void *to, const void *from, size_t n), (to, from, n), COPIES(to, from, n))
WRAP(void *, memset, (void *to, int byte, size_t n), (to, byte, n), WRITES(to, n))
WRAP(void *, __memcpy_chk, (void *to, const void *from, size_t n, size_t room), (to, from, n, room), COPIES(to, from, n))
WRAP(void *, __memmove_chk, (void *to, const void *from, size_t n, size_t room), (to, from, n, room), COPIES(to, from, n))
WRAP(void *, __mempcpy_chk, (void *to, const void *from, size_t n, size_t room), (to, from, n, room), COPIES(to, from, n))
WRAP(void *, __memset_chk, (void *to, int byte, size_t n, size_t room), (to, byte, n, room), WRITES(to, n))
WRAP_VOID(bcopy, (const void *from, void *to, size_t n), (from, to, n), COPIES(to, from, n))
WRAP_VOID(bzero, (void *to, size_t n), (to, n), WRITES(to, n))
WRAP_VOID(explicit_bzero, (void *to, size_t n), (to, n), WRITES(to, n))
WRAP_VOID(__explicit_bzero_chk, (void *to, size_t n, size_t room), (to, n, room), WRITES(to, n))
WRAP_VOID(qsort, (void *items, size_t n, size_t each, void *order), (items, n, each, order), WRITES(items, n * each))
WRAP(int, memcmp, (const void *a, const void *b, size_t n), (a, b, n), COMPARES(a, b, n, 0))
WRAP(int, bcmp, (const void *a, const void *b, size_t n), (a, b, n), COMPARES(a, b, n, 0))

WRAP(size_t, strlen, (const char *text), (text), READS(text, returned + 1))
WRAP(int, strcmp, (const char *a, const char *b), (a, b), COMPARES(a, b, SIZE_MAX, 1))
WRAP(int, strncmp, (const char *a, const char *b, size_t n), (a, b, n), COMPARES(a, b, n, 1))
WRAP(char *, strcpy, (char *to, const char *from), (to, from), COPIES_STRING(to, from))
WRAP(char *, stpcpy, (char *to, const char *from), (to, from), COPIES_STRING(to, from))
WRAP(char *, strncpy, (char *to, const char *from, size_t n), (to, from, n), PADS_STRING(to, from, n))
WRAP(char *, strcat, (char *to, const char *from), (to, from), APPENDS(to, from))
WRAP(char *, __strcpy_chk, (char *to, const char *from, size_t room), (to, from, room), COPIES_STRING(to, from))
WRAP(char *, __stpcpy_chk, (char *to, const char *from, size_t room), (to, from, room), COPIES_STRING(to, from))
WRAP(char *, __strncpy_chk, (char *to, const char *from, size_t n, size_t room), (to, from, n, room),
     PADS_STRING(to, from, n))
WRAP(char *, __strcat_chk, (char *to, const char *from, size_t room), (to, from, room), APPENDS(to, from))

WRAP(size_t, fread, (void *to, size_t each, size_t n, FILE *file), (to, each, n, file), WRITES(to, returned * each))
WRAP(size_t, fread_unlocked, (void *to, size_t each, size_t n, FILE *file), (to, each, n, file),
     WRITES(to, returned * each))
WRAP(size_t, __fread_chk, (void *to, size_t room, size_t each, size_t n, FILE *file), (to, room, each, n, file),
     WRITES(to, returned * each))
WRAP(size_t, __fread_unlocked_chk, (void *to, size_t room, size_t each, size_t n, FILE *file), (to, room, each, n, file),
     WRITES(to, returned * each))
WRAP(char *, fgets, (char *to, int n, FILE *file), (to, n, file), WRITES(to, returned ? string_size(to) : 0))
WRAP(char *, __fgets_chk, (char *to, size_t room, int n, FILE *file), (to, room, n, file),
     WRITES(to, returned ? string_size(to) : 0))
WRAP(ssize_t, read, (int file, void *to, size_t n), (file, to, n), WRITES(to, transferred(returned)))
WRAP(ssize_t, pread, (int file, void *to, size_t n, off_t at), (file, to, n, at), WRITES(to, transferred(returned)))
WRAP(ssize_t, pread64, (int file, void *to, size_t n, off_t at), (file, to, n, at), WRITES(to, transferred(returned)))
WRAP(ssize_t, __read_chk, (int file, void *to, size_t n, size_t room), (file, to, n, room),
     WRITES(to, transferred(returned)))
WRAP(ssize_t, __pread_chk, (int file, void *to, size_t n, off_t at, size_t room), (file, to, n, at, room),
     WRITES(to, transferred(returned)))
WRAP(ssize_t, __pread64_chk, (int file, void *to, size_t n, off_t at, size_t room), (file, to, n, at, room),
     WRITES(to, transferred(returned)))

/* An item that is larger than any number is a structure, whose padding need not have a value. */
#define SAVES(from, each, n) (each > sizeof(double) ? COPIES(NULL, from, n * each) : READS(from, n * each))

WRAP(size_t, fwrite, (const void *from, size_t each, size_t n, FILE *file), (from, each, n, file),
     SAVES(from, each, returned))
WRAP(size_t, fwrite_unlocked, (const void *from, size_t each, size_t n, FILE *file), (from, each, n, file),
     SAVES(from, each, returned))
WRAP(int, puts, (const char *text), (text), READS(text, string_size(text)))
WRAP(int, fputs, (const char *text, FILE *file), (text, file), READS(text, string_size(text)))
WRAP(ssize_t, write, (int file, const void *from, size_t n), (file, from, n), READS(from, transferred(returned)))
WRAP(ssize_t, pwrite, (int file, const void *from, size_t n, off_t at), (file, from, n, at),
     READS(from, transferred(returned)))
WRAP(ssize_t, pwrite64, (int file, const void *from, size_t n, off_t at), (file, from, n, at),
     READS(from, transferred(returned)))

/* These are libstdc++'s istream::gcount, istream::read and ostream::write. */
WEAK long _ZNKSi6gcountEv(void *stream);
WRAP(void *, _ZNSi4readEPcl, (void *stream, char *to, long n), (stream, to, n), WRITES(to, _ZNKSi6gcountEv(stream)))
WRAP(void *, _ZNSo5writeEPKcl, (void *stream, const char *from, long n), (stream, from, n), READS(from, n))

/* These are its operator>> for each type of number. Optimised code calls _M_extract instead, where there is one. */
WRAP(void *, _ZNSirsERf, (void *stream, float *to), (stream, to), WRITES(to, sizeof *to))
WRAP(void *, _ZNSirsERd, (void *stream, double *to), (stream, to), WRITES(to, sizeof *to))
WRAP(void *, _ZNSirsERs, (void *stream, short *to), (stream, to), WRITES(to, sizeof *to))
WRAP(void *, _ZNSirsERt, (void *stream, unsigned short *to), (stream, to), WRITES(to, sizeof *to))
WRAP(void *, _ZNSirsERi, (void *stream, int *to), (stream, to), WRITES(to, sizeof *to))
WRAP(void *, _ZNSirsERj, (void *stream, unsigned *to), (stream, to), WRITES(to, sizeof *to))
WRAP(void *, _ZNSirsERl, (void *stream, long *to), (stream, to), WRITES(to, sizeof *to))
WRAP(void *, _ZNSirsERm, (void *stream, unsigned long *to), (stream, to), WRITES(to, sizeof *to))
WRAP(void *, _ZNSi10_M_extractIfEERSiRT_, (void *stream, float *to), (stream, to), WRITES(to, sizeof *to))
WRAP(void *, _ZNSi10_M_extractIdEERSiRT_, (void *stream, double *to), (stream, to), WRITES(to, sizeof *to))
WRAP(void *, _ZNSi10_M_extractItEERSiRT_, (void *stream, unsigned short *to), (stream, to), WRITES(to, sizeof *to))
WRAP(void *, _ZNSi10_M_extractIjEERSiRT_, (void *stream, unsigned *to), (stream, to), WRITES(to, sizeof *to))
WRAP(void *, _ZNSi10_M_extractIlEERSiRT_, (void *stream, long *to), (stream, to), WRITES(to, sizeof *to))
WRAP(void *, _ZNSi10_M_extractImEERSiRT_, (void *stream, unsigned long *to), (stream, to), WRITES(to, sizeof *to))

int tilefold_is_wrapped(void) { return __real_memcpy != NULL; }

/* Clang calls these for its own copies. */
void *__tsan_memcpy(void *to, const void *from, size_t n) __attribute__((alias("__tsan_memmove")));

void *__tsan_memmove(void *to, const void *from, size_t n) {
    (__real_memmove ? __real_memmove : memmove)(to, from, n);
    COPIES(to, from, n);
    return to;
}

void *__tsan_memset(void *to, int byte, size_t n) {
    WRITES(to, n);
    return __real_memset ? __real_memset(to, byte, n) : memset(to, byte, n);
}

/* Formatted text. */

#define WRAP_FORMAT(name, parameters, call, reports) \
    int __wrap_##name parameters {                   \
        va_list rest, again;                         \
        va_start(rest, format);                      \
        va_copy(again, rest);                        \
        int returned = call;                         \
        if (returned >= 0) reports;                  \
        va_end(again);                               \
        va_end(rest);                                \
        return returned;                             \
    }

int __vsprintf_chk(char *, int, size_t, const char *, va_list);
int __vsnprintf_chk(char *, size_t, int, size_t, const char *, va_list);

WRAP_FORMAT(sprintf, (char *to, const char *format, ...), vsprintf(to, format, rest), WRITES(to, returned + 1))
WRAP_FORMAT(snprintf, (char *to, size_t n, const char *format, ...), vsnprintf(to, n, format, rest),
            WRITES(to, at_most(returned + 1, n)))
WRAP_FORMAT(__sprintf_chk, (char *to, int level, size_t room, const char *format, ...),
            __vsprintf_chk(to, level, room, format, rest), WRITES(to, returned + 1))
WRAP_FORMAT(__snprintf_chk, (char *to, size_t n, int level, size_t room, const char *format, ...),
            __vsnprintf_chk(to, n, level, room, format, rest), WRITES(to, at_most(returned + 1, n)))

/* The bytes that one conversion of scanf has stored. `length` points to its modifiers, such as "hh". */
static size_t scanned_size(const char *length, char conversion, size_t width, const char *target) {
    if (*length == 'm' || conversion == 'p') return sizeof(void *);
    if (conversion == 'c') return width ? width : 1;
    if (conversion == 's' || conversion == '[') return string_size(target);
    if (strchr("aefgAEFG", conversion))
        return *length == 'L' ? sizeof(long double) : *length == 'l' ? sizeof(double) : sizeof(float);
    if (*length == 'h') return length[1] == 'h' ? sizeof(char) : sizeof(short);
    return *length == conversion ? sizeof(int) : sizeof(long);
}

static void report_scanned(const char *format, va_list targets, int assigned_count, void *caller) {
    while (assigned_count && (format = strchr(format, '%'))) {
        int is_stored = format[1] != '*' && format[1] != '%';
        format += format[1] == '*' ? 2 : 1;
        size_t width = 0;
        while (isdigit((unsigned char)*format)) width = 10 * width + (size_t)(*format++ - '0');
        const char *length = format;
        format += strspn(format, "hlLqjztm");
        char conversion = *format++;
        if (conversion == '[') format = strchr(format + (*format == '^' ? 2 : 1), ']');
        if (!format || !conversion || conversion == '$') return; /* Numbered arguments are not followed. */
        if (!is_stored) continue;
        char *target = va_arg(targets, char *);
        report(target, scanned_size(length, conversion, width, target), TILEFOLD_WRITE, caller);
        assigned_count -= conversion != 'n';
    }
}

#define SCANS report_scanned(format, again, returned, CALLER)

/* glibc's headers choose among these names by the language's version. */
WRAP_FORMAT(scanf, (const char *format, ...), vscanf(format, rest), SCANS)
WRAP_FORMAT(fscanf, (FILE *file, const char *format, ...), vfscanf(file, format, rest), SCANS)
WRAP_FORMAT(sscanf, (const char *text, const char *format, ...), vsscanf(text, format, rest), SCANS)
WRAP_FORMAT(__isoc99_scanf, (const char *format, ...), vscanf(format, rest), SCANS)
WRAP_FORMAT(__isoc99_fscanf, (FILE *file, const char *format, ...), vfscanf(file, format, rest), SCANS)
WRAP_FORMAT(__isoc99_sscanf, (const char *text, const char *format, ...), vsscanf(text, format, rest), SCANS)
WRAP_FORMAT(__isoc23_scanf, (const char *format, ...), vscanf(format, rest), SCANS)
WRAP_FORMAT(__isoc23_fscanf, (FILE *file, const char *format, ...), vfscanf(file, format, rest), SCANS)
WRAP_FORMAT(__isoc23_sscanf, (const char *text, const char *format, ...), vsscanf(text, format, rest), SCANS)
