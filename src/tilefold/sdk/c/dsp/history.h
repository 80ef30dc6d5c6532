/* Each byte of the chip has a history: the accesses that a later one could still race with, newest first.
   Histories never change, and bytes that were treated alike share one. This file is a part of checks.c. */

enum { BLOCK_BYTES = 1024, MOST_RECORDS = 1 << 26, RECORDS_AT_ONCE = 1 << 10, LONGEST_HISTORY = 64 };

/* A history is the index of its first record, and 0 is the empty one. */
typedef uint32_t History;

typedef struct {
    History rest;
    uint32_t epoch;
    Actor actor;
} Record;

typedef struct {
    uint32_t count;
    Record all[MOST_RECORDS];
} Records;

/* A block whose bytes all have one history keeps it here, so large buffers take little time and memory. */
typedef struct {
    uint32_t lock;
    uint32_t is_split;
    History history;
} Block;

typedef struct {
    uintptr_t start;
    size_t size;
    int is_shared;
    Block *blocks;
    History *histories; /* There is one for each byte, which counts only if its block is split. */
} Region;

typedef struct {
    Actor actor;
    const Clock *known; /* Accesses up to these epochs are ordered before this one. */
    uint32_t cores;     /* This is the mask of a call's cores, or 0 for the program's own access. */
    /* Recording the access fills in the rest. */
    size_t unwritten_count;
    size_t temporary_count; /* These bytes are among the unwritten ones. */
} Access;

static Records *records;

static inline int is_write(int kind) { return kind >= WRITE; }

static inline int is_atomic(int kind) { return kind == ATOMIC_READ || kind == ATOMIC_WRITE; }

static inline int gives_value(int kind) { return kind == WRITE || kind == ATOMIC_WRITE; }

static inline Actor last_writer(History history) {
    while (history && !is_write(records->all[history].actor.kind)) history = records->all[history].rest;
    return records->all[history].actor;
}

static History prepend(Actor actor, uint32_t epoch, History rest) {
    static __thread uint32_t next;
    if (next % RECORDS_AT_ONCE == 0) {
        next = __atomic_add_fetch(&records->count, RECORDS_AT_ONCE, __ATOMIC_RELAXED);
        if (next >= MOST_RECORDS) {
            next = 0;
            give_up();
            return rest;
        }
    }
    records->all[next] = (Record){rest, epoch, actor};
    return next++;
}

static int conflict(int kind, int other) {
    return (is_write(kind) || is_write(other)) && !(is_atomic(kind) && is_atomic(other));
}

/* Whether all that conflicts with the earlier kind of access conflicts with the later kind too. */
static int covers(int later, int earlier) {
    return (is_write(later) || !is_write(earlier)) && (!is_atomic(later) || is_atomic(earlier));
}

static void report_race(const Access *access, const Record *earlier, uintptr_t address) {
    Actor actor = access->actor;
    /* Of a call's cores, name one that was not told of the earlier access. */
    for (int core = MOST_CORES; core--;)
        if (access->cores >> core & 1 && ledger->clocks[core].of[earlier->actor.core] < earlier->epoch) actor.core = core;
    add_finding(RACE, address, actor, earlier->actor);
}

/* This reports the races of an access with a history, and returns the history that follows. */
static History extend(History history, const Access *access, uint32_t epoch, uintptr_t address) {
    Actor actor = access->actor;
    const Record *kept[LONGEST_HISTORY];
    int kept_count = 0;
    int copied_count = 0; /* The records before the last dropped one must be copied. The others can be shared. */
    History shared = history;
    int is_overwritten = 0;
    for (History at = history; at; at = records->all[at].rest) {
        const Record *record = &records->all[at];
        Actor earlier = record->actor;
        int is_repeat = earlier.site == actor.site && earlier.core == actor.core && earlier.kind == actor.kind;
        if (is_repeat && record->epoch == epoch && !is_overwritten) return history;
        is_overwritten |= is_write(earlier.kind) && conflict(actor.kind, earlier.kind);
        int is_ordered = record->epoch <= access->known->of[earlier.core];
        if (!is_ordered && conflict(actor.kind, earlier.kind)) report_race(access, record, address);
        if ((is_ordered && covers(actor.kind, earlier.kind)) || kept_count == LONGEST_HISTORY) {
            copied_count = kept_count;
            shared = record->rest;
        } else {
            kept[kept_count++] = record;
        }
    }
    while (copied_count--) shared = prepend(kept[copied_count]->actor, kept[copied_count]->epoch, shared);
    return prepend(actor, epoch, shared);
}

/* This applies an access to `count` bytes with one history. A loop repeats a few such steps, so they are remembered. */
static inline History step(const Region *region, History history, Access *access, uintptr_t address, size_t count) {
    static __thread struct {
        History before;
        History after;
        uint32_t epoch;
        uint32_t site;
        uint16_t kind;
        uint16_t last_write;
    } recent[1024];
    Actor actor = access->actor;
    int can_race = region->is_shared && ledger->checks_races;
    uint32_t epoch = can_race ? own_clock()->of[own_core] : 0;
    if (!can_race && is_write(actor.kind)) history = 0;
    __typeof__(*recent) *known = &recent[mix(history, (uint64_t)actor.site << 32 | actor.kind) >> 54];
    if (known->before != history || known->site != actor.site || known->kind != actor.kind || known->epoch != epoch) {
        known->before = history;
        known->site = actor.site;
        known->kind = actor.kind;
        known->epoch = epoch;
        known->last_write = last_writer(history).kind;
        known->after = can_race || is_write(actor.kind) ? extend(history, access, epoch, address) : history;
    }
    if (!gives_value(known->last_write)) access->unwritten_count += count;
    if (known->last_write == WRITE_OF_TEMPORARY) access->temporary_count += count;
    return known->after;
}

static inline void fill(History *histories, size_t count, History history) {
    for (size_t i = 0; i < count; i++) histories[i] = history;
}

static inline size_t run_length(const History *histories, size_t most) {
    size_t length = 1;
    while (length < most && histories[length] == histories[0]) length++;
    return length;
}

static inline void record_in_block(const Region *region, size_t offset, size_t size, Access *access) {
    Block *block = &region->blocks[offset / BLOCK_BYTES];
    History *whole_block = region->histories + offset / BLOCK_BYTES * BLOCK_BYTES;
    History *histories = region->histories + offset;
    lock(&block->lock);
    if (block->is_split) {
        for (size_t done = 0, length; done < size; done += length) {
            length = run_length(histories + done, size - done);
            fill(histories + done, length, step(region, histories[done], access, region->start + offset + done, length));
        }
        if (size == BLOCK_BYTES && run_length(histories, size) == size) {
            block->history = histories[0];
            block->is_split = 0;
        }
    } else {
        History history = step(region, block->history, access, region->start + offset, size);
        if (size == BLOCK_BYTES) {
            block->history = history;
        } else if (history != block->history) {
            fill(whole_block, BLOCK_BYTES, block->history);
            fill(histories, size, history);
            __atomic_store_n(&block->is_split, 1, __ATOMIC_RELEASE);
        }
    }
    unlock(&block->lock);
}

static void record_access(const Region *region, uintptr_t address, size_t size, Access *access) {
    for (size_t offset = address - region->start, end = offset + size, length; offset < end; offset += length) {
        length = BLOCK_BYTES - offset % BLOCK_BYTES;
        if (length > end - offset) length = end - offset;
        record_in_block(region, offset, length, access);
    }
}

static Actor writer_at(const Region *region, uintptr_t address) {
    size_t offset = address - region->start;
    const Block *block = &region->blocks[offset / BLOCK_BYTES];
    return last_writer(__atomic_load_n(&block->is_split, __ATOMIC_ACQUIRE) ? region->histories[offset] : block->history);
}
