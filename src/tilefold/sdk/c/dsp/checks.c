/* Judges each access to the chip's memory, as accesses.c and core.c report it: is it ordered with the others, and does
   it read only what was written? The parts are included, so that the path of one access compiles into few calls. */
#define _GNU_SOURCE
#include "checks.h"

#include <sys/mman.h>

#include "../accesses.h"
#include "ledger.h"
#include "order.h"
#include "history.h"
#include "local_copies.h"

enum { MOST_REGIONS = 3, NEIGHBOURHOOD_BYTES = 256, LONGEST_PADDING = 7 };

static Region regions[MOST_REGIONS];
static int region_count;
static __thread int is_busy; /* Our own calls of memcpy, and a signal handler's accesses, must not come back in. */

/* Setting up. Every core takes the same parts of the ledger's file, since all map them in the same order. */

static void *map_part(int file, size_t size, int is_shared) {
    enum { LARGEST_PAGE = 1 << 16 };
    static size_t offset;
    int kind = is_shared ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
    void *part = mmap(NULL, size, PROT_READ | PROT_WRITE, kind | MAP_NORESERVE, file, offset);
    if (part == MAP_FAILED) return NULL;
    if (is_shared) offset += (size / LARGEST_PAGE + 1) * LARGEST_PAGE;
    madvise(part, size, MADV_DONTDUMP);
    return part;
}

int tilefold_open_ledger(int file, int core) {
    own_core = core;
    ledger = map_part(file, sizeof *ledger, 1);
    flags = map_part(file, sizeof *flags, 1);
    records = map_part(file, sizeof *records, 1);
    if (!ledger || !flags || !records) return 0;
    /* The symbol table may have promised more than the build kept, as when -flto follows our flags. */
    if (ledger->checks_unwritten && !tilefold_is_instrumented()) {
        ledger->lacks_compile_flags = 1;
        ledger->checks_races = 0;
        ledger->checks_unwritten = 0;
    } else if (ledger->checks_unwritten && !tilefold_is_wrapped()) {
        ledger->lacks_link_flags = 1;
        ledger->checks_unwritten = 0;
    }
    return 1;
}

int tilefold_watch_region(int ledger_file, uintptr_t start, size_t size, int is_shared) {
    Block *blocks = map_part(ledger_file, size / BLOCK_BYTES * sizeof(Block), is_shared);
    History *histories = map_part(ledger_file, size * sizeof(History), is_shared);
    if (!blocks || !histories || region_count == MOST_REGIONS) return 0;
    regions[region_count++] = (Region){start, size, is_shared, blocks, histories};
    return 1;
}

static inline const Region *region_at(const void *address) {
    if ((uintptr_t)address >> 32) return NULL;
    for (int i = 0; i < region_count; i++)
        if ((uintptr_t)address - regions[i].start < regions[i].size) return &regions[i];
    return NULL;
}

/* An access that runs past its region crashes, so only the part within it matters here. */
static inline size_t size_within(const Region *region, const void *address, size_t size) {
    size_t room = region->start + region->size - (uintptr_t)address;
    return size < room ? size : room;
}

static inline int is_checking(void) { return ledger && !is_busy && (ledger->checks_races || ledger->checks_unwritten); }

static inline Actor actor_at(void *caller, int kind) { return (Actor){site_of(caller, 0), own_core, kind}; }

static inline Access record_own(const Region *region, const void *address, size_t size, Actor actor) {
    Access access = {.actor = actor, .known = own_clock()};
    record_access(region, (uintptr_t)address, size_within(region, address, size), &access);
    return access;
}

/* Bytes that nothing wrote. */

/* Some writes go unreported, such as that of a structure that a function returns. Memory starts as zeros, so any other
   value that has no writer betrays one, and the zeros around it may be part of it. */
static int is_near_unreported_write(const Region *region, const uint8_t *address) {
    size_t offset = (uintptr_t)address - region->start;
    const uint8_t *first = address - (offset < NEIGHBOURHOOD_BYTES ? offset : NEIGHBOURHOOD_BYTES);
    for (const uint8_t *at = first; at < address + size_within(region, address, NEIGHBOURHOOD_BYTES); at++)
        if (*at && !writer_at(region, (uintptr_t)at).site) return 1;
    return 0;
}

/* This says whether a byte lacks a value. Without a region, the byte is in the program's own variables. */
static int is_gap(const Region *region, const uint8_t *address) {
    static __thread const uint8_t *last_asked;
    static __thread int last_answer;
    if (!region) return copy_with_gap(address) != NULL;
    Actor writer = writer_at(region, (uintptr_t)address);
    if (writer.site) return !gives_value(writer.kind);
    /* A scan of a buffer looks around once in 16 bytes. */
    if (address != last_asked + 1 || (uintptr_t)address % 16 == 0) last_answer = !is_near_unreported_write(region, address);
    last_asked = address;
    return last_answer;
}

static size_t count_gaps(const Region *region, const uint8_t *address, size_t size) {
    size_t count = 0;
    for (size_t i = 0; i < size; i++) count += is_gap(region, address + i);
    return count;
}

static void report_first_gap(const Region *region, const uint8_t *address, size_t size, Actor reader) {
    const uint8_t *gap = address;
    while (gap < address + size && !is_gap(region, gap)) gap++;
    if (gap == address + size) return;
    if (region) {
        add_finding(UNWRITTEN, (uintptr_t)gap, reader, writer_at(region, (uintptr_t)gap));
    } else {
        const LocalCopy *copy = copy_with_gap(gap);
        add_finding(UNWRITTEN, copy->origin + (gap - copy->start), reader, copy->copier);
    }
}

/* A compiler copies a small structure with one read, padding and all, and reports it as it would a number. */
static int may_be_padding(const Region *region, const uint8_t *address, size_t size) {
    if (size == 4) return count_gaps(region, address, size) == 1 && !is_gap(region, address);
    return (size == 8 || size == 16) && count_gaps(region, address, size) < size;
}

static void check_read(const Region *region, const uint8_t *address, size_t size, Actor reader) {
    if (ledger->checks_unwritten && !may_be_padding(region, address, size)) report_first_gap(region, address, size, reader);
}

/* The program's own accesses. */

static void access_local_copy(const void *address, size_t size, int kind, void *caller) {
    if (kind & TILEFOLD_WRITE) close_local_gaps(address, size);
    else if (count_gaps(NULL, address, size)) check_read(NULL, address, size, actor_at(caller, READ));
}

void tilefold_access(const void *address, size_t size, int kind, void *caller) {
    const Region *region = region_at(address);
    if ((!region && !touches_local_copy(address, size)) || !is_checking()) return;
    is_busy = 1;
    if (region) {
        leave_published_epoch();
        Access access = record_own(region, address, size, actor_at(caller, kind & TILEFOLD_WRITE ? WRITE : READ));
        if (access.actor.kind == READ && access.unwritten_count)
            check_read(region, address, size_within(region, address, size), access.actor);
    } else {
        access_local_copy(address, size, kind, caller);
    }
    is_busy = 0;
}

/* This records the reading half of a copy. It returns a flag for each byte that lacks a value, or null if the copy may
   count as whole: either it is, or the fault has been reported. */
static uint8_t *read_for_copy(const uint8_t *from, size_t size, int stays_on_chip, Actor reader) {
    const Region *region = region_at(from);
    Access access = region ? record_own(region, from, size, reader) : (Access){0};
    if (!ledger->checks_unwritten || !(region ? access.unwritten_count : (size_t)touches_local_copy(from, size))) return NULL;
    int is_lost = access.unwritten_count == size && !stays_on_chip;
    if (is_lost || access.temporary_count == size || access.temporary_count > LONGEST_PADDING) {
        report_first_gap(region, from, size, reader);
        return NULL;
    }
    uint8_t *gaps = malloc(size);
    for (size_t i = 0; gaps && i < size; i++) gaps[i] = is_gap(region, from + i);
    return gaps;
}

/* A copy may take unwritten bytes along, as a structure's padding or a buffer's unused end. They stay unwritten. */
void tilefold_copy(const void *to, const void *from, size_t size, void *caller) {
    const Region *source = region_at(from);
    const Region *target = region_at(to);
    if (!(source || target || touches_local_copy(from, size) || touches_local_copy(to, size)) || !is_checking()) return;
    is_busy = 1;
    leave_published_epoch();
    if (source) size = size_within(source, from, size);
    if (target) size = size_within(target, to, size);
    uint8_t *gaps = read_for_copy(from, size, target != NULL, actor_at(caller, READ));
    if (target && !gaps) record_own(target, to, size, actor_at(caller, WRITE));
    for (size_t start = 0, end = 0; target && gaps && start < size; start = end) {
        while (end < size && gaps[end] == gaps[start]) end++;
        record_own(target, (uint8_t *)to + start, end - start, actor_at(caller, gaps[start] ? COPY_OF_UNWRITTEN : WRITE));
    }
    if (!target && to) close_local_gaps(to, size);
    if (!target && to && source && gaps) {
        add_local_copy((uint8_t *)to, size, gaps, (uintptr_t)from, actor_at(caller, COPY_OF_UNWRITTEN));
    } else {
        free(gaps);
    }
    is_busy = 0;
}

void tilefold_assign(const void *to, const void *from, size_t size, void *caller) {
    tilefold_copy(region_at(to) ? to : NULL, from, size, caller);
}

/* Atomic operations. */

static __thread int holds_flags;
static __thread uint64_t word_before_atomic;

static uint64_t word_around(const void *address) { return *(volatile uint64_t *)((uintptr_t)address / 8 * 8); }

/* The lock is taken even with the checks off, since it also makes an operation on 16 bytes atomic among the cores. */
void tilefold_before_atomic(const void *address) {
    if (!region_at(address) || is_busy) return;
    is_busy = 1;
    holds_flags = 1;
    lock(&flags->lock);
    word_before_atomic = word_around(address);
}

static void record_atomic(const Region *region, const void *address, size_t size, int kind, int order, Actor actor) {
    int orders_cores = region->is_shared && ledger->checks_races;
    if (orders_cores && kind & TILEFOLD_READ) read_flag((uintptr_t)address, order);
    Actor writer = writer_at(region, (uintptr_t)address);
    record_own(region, address, size, actor);
    /* A flag or counter may rely on the zeros that memory starts with, but not on what a call has left there. */
    if (kind & TILEFOLD_READ && writer.kind == WRITE_OF_TEMPORARY && ledger->checks_unwritten)
        add_finding(UNWRITTEN, (uintptr_t)address, actor, writer);
    if (orders_cores && kind & TILEFOLD_WRITE) write_flag((uintptr_t)address, order, kind & TILEFOLD_READ);
}

void tilefold_after_atomic(const void *address, size_t size, int kind, int order, void *caller) {
    static __thread const void *last_address;
    static __thread void *last_caller;
    if (!holds_flags) return;
    holds_flags = 0;
    /* A core that waits repeats one operation in vain. That needs no new epoch, and so no new records. */
    int is_waiting = address == last_address && caller == last_caller && word_around(address) == word_before_atomic;
    last_address = address;
    last_caller = caller;
    if (ledger->checks_races || ledger->checks_unwritten) {
        if (!is_waiting) leave_published_epoch();
        Actor actor = actor_at(caller, kind & TILEFOLD_WRITE ? ATOMIC_WRITE : ATOMIC_READ);
        record_atomic(region_at(address), address, size, kind, order, actor);
    }
    unlock(&flags->lock);
    is_busy = 0;
    if (is_waiting) sched_yield(); /* The chip may have more cores than this machine. */
}

/* A reduction's accesses. */

void tilefold_check_call(const CallAccess *call, void *caller) {
    const uint8_t *address = (const uint8_t *)(uintptr_t)call->address;
    const Region *region = region_at(address);
    if (!region || !is_checking()) return;
    is_busy = 1;
    leave_published_epoch();
    Clock known = knowledge_of_call(call->cores, is_write(call->kind));
    Access access = {.actor = {site_of(caller, call->label), own_core, call->kind}, .known = &known, .cores = call->cores};
    record_access(region, call->address, call->size, &access);
    if (call->kind == READ && access.unwritten_count && ledger->checks_unwritten)
        report_first_gap(region, address, call->size, access.actor);
    is_busy = 0;
}
