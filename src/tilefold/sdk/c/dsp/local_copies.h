/* A program may copy a partly written buffer into its own variables, and is at fault only if it reads the gaps there.
   The latest such copies are followed. This file is a part of checks.c. */
#include <stdlib.h>

/* The gaps are filled with POISON. A gap that holds anything else was written since, if only by a new stack frame. */
enum { LOCAL_COPIES = 8, POISON = 0xA5 };

typedef struct {
    uint8_t *start;
    size_t size;
    uint8_t *is_gap;
    uintptr_t origin; /* This is the address on the chip that the first byte came from. */
    Actor copier;
} LocalCopy;

static __thread LocalCopy local_copies[LOCAL_COPIES];
static __thread unsigned local_copy_count;

/* This takes over `is_gap`, which came from malloc. */
static void add_local_copy(uint8_t *start, size_t size, uint8_t *is_gap, uintptr_t origin, Actor copier) {
    LocalCopy *copy = &local_copies[local_copy_count++ % LOCAL_COPIES];
    free(copy->is_gap);
    *copy = (LocalCopy){start, size, is_gap, origin, copier};
    for (size_t i = 0; i < size; i++)
        if (is_gap[i]) start[i] = POISON;
}

static inline int overlaps_copy(const LocalCopy *copy, const uint8_t *address, size_t size) {
    return address < copy->start + copy->size && copy->start < address + size;
}

static inline int touches_local_copy(const void *address, size_t size) {
    for (int i = 0; local_copy_count && i < LOCAL_COPIES; i++)
        if (overlaps_copy(&local_copies[i], address, size)) return 1;
    return 0;
}

/* This gives the copy in which a byte is a gap, if there is one. */
static const LocalCopy *copy_with_gap(const uint8_t *address) {
    for (const LocalCopy *copy = local_copies; copy < local_copies + LOCAL_COPIES; copy++)
        if (overlaps_copy(copy, address, 1) && copy->is_gap[address - copy->start] && *address == POISON) return copy;
    return NULL;
}

static void close_local_gaps(const uint8_t *address, size_t size) {
    for (LocalCopy *copy = local_copies; copy < local_copies + LOCAL_COPIES; copy++) {
        if (!overlaps_copy(copy, address, size)) continue;
        size_t first = address > copy->start ? address - copy->start : 0;
        for (size_t i = first; i < copy->size && copy->start + i < address + size; i++) copy->is_gap[i] = 0;
    }
}
