/* What core.c asks of checks.c. */
#include <stddef.h>
#include <stdint.h>

/* A buffer that a reduction reads or writes. Mirrored in dsp/runtime/core.py. */
typedef struct {
    uint32_t address;
    uint32_t size;
    uint32_t kind;
    uint32_t cores; /* This is the mask of the cores that make the access. */
    uint32_t label;
} CallAccess;

/* Both return 0 if the memory that they need cannot be mapped. */
int tilefold_open_ledger(int file, int core);
int tilefold_watch_region(int ledger_file, uintptr_t start, size_t size, int is_shared);

void tilefold_check_call(const CallAccess *access, void *caller);
int64_t tilefold_in_program(void *address);
