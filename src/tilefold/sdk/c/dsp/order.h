/* Vector clocks say which accesses are ordered. The command joins them at barriers and calls; atomic operations join
   them here, by the rules of C11. This file is a part of checks.c. */

enum { FLAG_BITS = 20 };

/* A flag is an address that atomic operations have released. Its clock passes to whoever acquires it. */
typedef struct {
    uint32_t address;
    uint32_t last_core;
    Clock clock;
} Flag;

typedef struct {
    uint32_t lock; /* It is held throughout each atomic operation, so that values and clocks change together. */
    uint32_t count;
    Flag slots[1 << FLAG_BITS];
} Flags;

static Flags *flags;
static Clock at_release_fence;   /* A relaxed write publishes this. */
static Clock for_acquire_fence;  /* Relaxed reads have collected this. */
static int is_epoch_published;

static inline Clock *own_clock(void) { return &ledger->clocks[own_core]; }

static void join(Clock *clock, const Clock *other) {
    for (int core = 0; core < MOST_CORES; core++)
        if (other->of[core] > clock->of[core]) clock->of[core] = other->of[core];
}

/* What a core does after a release is not covered by it, and so belongs to a new epoch. */
static inline void leave_published_epoch(void) {
    if (!is_epoch_published) return;
    is_epoch_published = 0;
    own_clock()->of[own_core]++;
}

static int acquires(int order) { return order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE; }

static int releases(int order) { return order >= __ATOMIC_RELEASE; }

/* This gives the flag at an address, or else the empty slot where it would go. */
static Flag *flag_at(uintptr_t address) {
    uint32_t slot = mix(0, address) >> (64 - FLAG_BITS);
    while (flags->slots[slot].address && flags->slots[slot].address != address) slot = (slot + 1) % (1 << FLAG_BITS);
    return &flags->slots[slot];
}

static void read_flag(uintptr_t address, int order) {
    join(acquires(order) ? own_clock() : &for_acquire_fence, &flag_at(address)->clock);
}

static void write_flag(uintptr_t address, int order, int is_update) {
    const Clock *published = releases(order) ? own_clock() : &at_release_fence;
    Flag *flag = flag_at(address);
    if (!flag->address) {
        if (!published->of[own_core]) return;
        if (flags->count == (1 << FLAG_BITS) / 8 * 7) {
            give_up();
            return;
        }
        flags->count++;
        flag->address = address;
    }
    /* An update passes on what others released. A store replaces it, unless this core wrote the flag last. */
    if (!is_update && flag->last_core != (uint32_t)own_core) flag->clock = (Clock){{0}};
    join(&flag->clock, published);
    flag->last_core = own_core;
    if (releases(order)) is_epoch_published = 1;
}

void tilefold_fence(int order) {
    if (!ledger) return;
    if (acquires(order)) join(own_clock(), &for_acquire_fence);
    if (releases(order)) {
        at_release_fence = *own_clock();
        is_epoch_published = 1;
    }
}

/* A call's cores each read on their own, so a write must be known to all. They write once they have met. */
static Clock knowledge_of_call(uint32_t cores, int is_write) {
    Clock known = ledger->clocks[__builtin_ctz(cores)];
    for (int member = 0; member < MOST_CORES; member++) {
        if (!(cores >> member & 1)) continue;
        for (int core = 0; core < MOST_CORES; core++) {
            uint32_t epoch = ledger->clocks[member].of[core];
            if (is_write ? epoch > known.of[core] : epoch < known.of[core]) known.of[core] = epoch;
        }
    }
    return known;
}
