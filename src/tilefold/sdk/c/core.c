/* Makes a process one DSP core. It maps the chip's memory, and sends each call to dsp/runtime/. */
#define _GNU_SOURCE
#include <elf.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "reduce.h"

/* Mirrored in dsp/runtime/core.py. Code addresses are those of the executable file. */
typedef struct {
    char function[32];
    int64_t caller;
    int64_t faults; /* while this stays the same, the core has copied no page */
    int64_t words[16];
} Request;

extern const Elf64_Ehdr __ehdr_start;
extern const char etext[];

static int core, channel;

/* Not _exit, which dsp/runtime/executable.py takes as a sign that the program itself may skip end_core. */
static void quit(int status) { syscall(SYS_exit_group, status); }

static void fail(const char *what) {
    fprintf(stderr, "tilefold: core %d: %s: %s\n", core, what, strerror(errno));
    quit(1);
}

static int64_t in_program(void *address) {
    return (int64_t)address - (__ehdr_start.e_type == ET_DYN ? (int64_t)&__ehdr_start : 0);
}

static int64_t page_faults(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

static void discard_copies(void *address, size_t size) {
    if (madvise(address, size, MADV_DONTNEED) < 0 || write(channel, "", 1) < 0) fail("cannot share its writes");
}

/* Each reply is an address and a size: bytes to send back or, if negative, pages to discard. A size of 0 ends them. */
static void send_request(const char *function, void *caller, const int64_t *words, size_t count) {
    static pthread_mutex_t one_thread = PTHREAD_MUTEX_INITIALIZER;
    Request request = {.caller = in_program(caller)};
    strncpy(request.function, function, sizeof request.function - 1);
    memcpy(request.words, words, count * sizeof *words);
    fflush(stdout); /* what is printed before a barrier appears before what follows it */
    pthread_mutex_lock(&one_thread);
    request.faults = page_faults();
    if (write(channel, &request, sizeof request) < 0) fail("lost touch with tilefold");
    for (;;) {
        int64_t wanted[2];
        if (TEMP_FAILURE_RETRY(read(channel, wanted, sizeof wanted)) <= 0) fail("lost touch with tilefold");
        if (!wanted[1]) break;
        if (wanted[1] < 0) {
            discard_copies((void *)wanted[0], -wanted[1]);
            continue;
        }
        /* The kernel refuses a bad address where reading it ourselves would crash. One byte says so. */
        if (write(channel, (void *)wanted[0], wanted[1]) < 0 && write(channel, "", 1) < 0) fail("cannot reply");
    }
    pthread_mutex_unlock(&one_thread);
}

#define SEND(function, ...)                                                                          \
    do {                                                                                             \
        const int64_t words[] = {__VA_ARGS__};                                                       \
        send_request(function, __builtin_return_address(0), words, sizeof words / sizeof *words); \
    } while (0)

static void report_crash(int signal_number, siginfo_t *info, void *context) {
    Request request = {"crash", 0, 0, {signal_number, info->si_code, (int64_t)info->si_addr}};
    void *frames[13];
    (void)context;
    for (int i = 0, count = backtrace(frames, 13); i < count; i++) request.words[3 + i] = in_program(frames[i]);
    if (write(channel, &request, sizeof request) < 0) quit(128 + signal_number);
    raise(signal_number);
}

static void watch_for_crashes(void) {
    static char spare_stack[1 << 16]; /* in case the program's own has overflowed */
    static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    struct sigaction action = {.sa_sigaction = report_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND};
    void *frame;
    backtrace(&frame, 1); /* its first call loads a library, which a signal handler must not */
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) sigaction(signals[i], &action, NULL);
}

static void close_channel(void) {
    close(channel);
    channel = -1;
}

/* Before the program's own constructors.
   TILEFOLD_CORE is "core channel is_direct", then "file address size" for each region. */
__attribute__((constructor(101))) static void start_core(void) {
    const char *setup = getenv("TILEFOLD_CORE");
    int is_direct, file, used;
    unsigned long start, size;
    if (!setup || sscanf(setup, "%d %d %d%n", &core, &channel, &is_direct, &used) != 3) {
        /* dsp/runtime/executable.py knows the library by the words in brackets. */
        fputs("tilefold: error: start this DSP program with `tilefold run --platform NAME PROGRAM`"
              " (tilefold DSP core, protocol 1)\n", stderr);
        quit(1);
        return;
    }
    int flags = (is_direct ? MAP_SHARED : MAP_PRIVATE | MAP_NORESERVE) | MAP_FIXED_NOREPLACE;
    for (setup += used; sscanf(setup, "%d %lu %lu%n", &file, &start, &size, &used) == 3; setup += used) {
        void *mapped = mmap((void *)start, size, PROT_READ | PROT_WRITE, flags, file, 0);
        if (mapped != (void *)start) fail("cannot map the chip's memory at its addresses (AddressSanitizer also needs them)");
        close(file);
    }
    fcntl(channel, F_SETFD, FD_CLOEXEC); /* it must close when this core ends, whatever the core has started */
    pthread_atfork(NULL, NULL, close_channel);
    setvbuf(stdout, NULL, _IOLBF, 1 << 16); /* the cores' lines stay whole, and a stop loses none */
    watch_for_crashes();
    errno = 0;
}

/* After the program's own destructors, so that its last writes reach the other cores. */
__attribute__((destructor(101))) static void end_core(void) {
    void *frames[32];
    int own_frames = 0;
    for (int i = backtrace(frames, 32); i--;)
        own_frames += (uintptr_t)frames[i] >= (uintptr_t)&__ehdr_start && (uintptr_t)frames[i] < (uintptr_t)etext;
    fflush(NULL); /* another core's error may end this one while it waits */
    /* If main has returned, rather than called exit, only this function and _start are on the stack. */
    if (channel >= 0) SEND("exit", own_frames <= 2);
}

int get_core_id(void) { return core; }

int GetCoreNum(int core_mask) { return __builtin_popcount(core_mask); }

int GetLogicCoreId(int core_mask, int core_id) {
    unsigned bit = core_id >= 0 && core_id < 32 ? 1u << core_id : 0;
    return core_mask & bit ? __builtin_popcount(core_mask & (bit - 1)) : -1;
}

void sys_bar(int barrier_id, int core_num) { SEND("sys_bar", barrier_id, core_num); }

#define DEFINE_REDUCE(symbol, prefix, same_type, source, result)                                                 \
    void symbol##_reduce_s(source *src, result *dst, ReduceParameter *param, int mask) {                         \
        SEND(prefix "_reduce_s", same_type, mask, (int64_t)param, (int64_t)src, (int64_t)dst);                   \
    }                                                                                                            \
    void symbol##_reduce_p(source *src, result *dst, void *tmp_src, void *tmp_dst, ReduceParameter *param,       \
                           int mask) {                                                                           \
        SEND(prefix "_reduce_p", same_type, mask, (int64_t)param, (int64_t)src, (int64_t)dst, (int64_t)tmp_src,  \
             (int64_t)tmp_dst);                                                                                  \
    }

DEFINE_REDUCE(i8, "i8", 0, int8_t, int8_t)
DEFINE_REDUCE(i16, "i16", 0, int16_t, half)
DEFINE_REDUCE(i32, "i32", 0, int, float)
DEFINE_REDUCE(hp, "hp", 0, half, half)
DEFINE_REDUCE(fp, "fp", 0, float, float)
DEFINE_REDUCE(dp, "dp", 0, double, double)
DEFINE_REDUCE(tilefold_same_i16, "i16", 1, int16_t, int16_t)
DEFINE_REDUCE(tilefold_same_i32, "i32", 1, int, int)
