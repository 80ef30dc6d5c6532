/* The ledger is memory that all cores share with the tilefold command. It holds their clocks and what they find.
   This file is a part of checks.c. The structures are mirrored in dsp/runtime/ledger.py. */
#include <sched.h>

enum { MOST_CORES = 8, MOST_FRAMES = 11, SITE_BITS = 18, FINDING_BITS = 16 };

/* The kinds of access. Those from WRITE on change memory. */
enum { READ, ATOMIC_READ, WRITE, ATOMIC_WRITE, WRITE_OF_TEMPORARY, COPY_OF_UNWRITTEN };
/* The kinds of finding. */
enum { RACE = 1, UNWRITTEN };

typedef struct {
    uint32_t of[MOST_CORES];
} Clock;

/* A place in the program, with the calls that led there. A reduction has a site for each of its buffers. */
typedef struct {
    uint64_t hash;
    uint64_t label;
    int64_t frames[MOST_FRAMES];
} Site;

typedef struct {
    uint32_t site; /* It is 0 if there was no such access. */
    uint16_t core;
    uint16_t kind;
} Actor;

typedef struct {
    uint32_t kind;
    uint32_t address;
    Actor actor;
    Actor earlier;
} Finding;

typedef struct {
    uint32_t checks_races;
    uint32_t checks_unwritten;
    uint32_t is_exhausted;
    uint32_t lacks_compile_flags;
    uint32_t lacks_link_flags;
    uint32_t finding_count;
    Clock clocks[MOST_CORES];
    Finding findings[1 << FINDING_BITS];
    Site sites[1 << SITE_BITS];
    /* The command does not read the rest. */
    uint32_t lock;
    uint32_t site_count;
    uint64_t finding_hashes[2 << FINDING_BITS];
} Ledger;

static Ledger *ledger;
static int own_core;

static inline void lock(uint32_t *word) {
    while (__atomic_exchange_n(word, 1, __ATOMIC_ACQUIRE)) sched_yield();
}

static inline void unlock(uint32_t *word) { __atomic_store_n(word, 0, __ATOMIC_RELEASE); }

/* The high bits of the result are the best mixed. */
static inline uint64_t mix(uint64_t hash, uint64_t value) { return ((hash ^ hash >> 32) + value) * 0x9E3779B97F4A7C15u; }

/* A table is full, so the checks end here. The command warns of it. */
static void give_up(void) {
    ledger->checks_races = 0;
    ledger->checks_unwritten = 0;
    ledger->is_exhausted = 1;
}

static uint32_t add_site(void *caller, uint32_t label) {
    enum { SITES = 1 << SITE_BITS };
    void *frames[MOST_FRAMES] = {caller};
    /* Recursion can make countless stacks, so a crowded table takes only the innermost frame. */
    int count = 1 + (ledger->site_count < SITES / 2 ? tilefold_callers(frames + 1, MOST_FRAMES - 1) : 0);
    Site site = {.hash = label, .label = label};
    for (int i = 0; i < count; i++) {
        site.frames[i] = tilefold_in_program(frames[i]);
        site.hash = mix(site.hash, site.frames[i]);
    }
    site.hash |= 1;
    lock(&ledger->lock);
    uint32_t index = site.hash >> (64 - SITE_BITS);
    while (!index || (ledger->sites[index].hash && ledger->sites[index].hash != site.hash)) index = (index + 1) % SITES;
    if (ledger->site_count >= SITES / 8 * 7) {
        give_up();
    } else if (!ledger->sites[index].hash) {
        ledger->sites[index] = site;
        ledger->site_count++;
    }
    unlock(&ledger->lock);
    return index;
}

static inline uint32_t site_of(void *caller, uint32_t label) {
    static __thread struct {
        uint64_t hash;
        uint32_t site;
    } recent[256];
    uint64_t hash = mix(tilefold_callers_hash() + ((uint64_t)label << 48), (uintptr_t)caller) | 1;
    unsigned slot = hash >> 56;
    if (recent[slot].hash != hash) {
        recent[slot].hash = hash;
        recent[slot].site = add_site(caller, label);
    }
    return recent[slot].site;
}

/* Each pair of sites is entered once. A full list drops the rest, since the program has failed by then. */
static void add_finding(int kind, uintptr_t address, Actor actor, Actor earlier) {
    enum { SLOTS = 2 << FINDING_BITS };
    uint64_t hash = mix(mix(mix(0, kind), actor.site), earlier.site) | 1;
    uint32_t slot = hash >> (63 - FINDING_BITS);
    lock(&ledger->lock);
    while (ledger->finding_hashes[slot] && ledger->finding_hashes[slot] != hash) slot = (slot + 1) % SLOTS;
    uint32_t count = ledger->finding_count;
    if (!ledger->finding_hashes[slot] && count < 1 << FINDING_BITS) {
        ledger->finding_hashes[slot] = hash;
        ledger->findings[count] = (Finding){kind, address, actor, earlier};
        __atomic_store_n(&ledger->finding_count, count + 1, __ATOMIC_RELEASE);
    }
    unlock(&ledger->lock);
}
