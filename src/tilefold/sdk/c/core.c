/* Makes a process one DSP core. It maps the chip's memory, and sends each call to sdk/dsp/, which holds the rules. */
#define _GNU_SOURCE
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "reduce.h"

/* Mirrored in sdk/dsp/core.py. Code addresses count from the program's start. */
typedef struct {
    char function[32];
    int64_t caller;
    int64_t words[16];
} Request;

extern char __executable_start;

static int core, channel;

static void fail(const char *what) {
    fprintf(stderr, "tilefold: core %d: %s: %s\n", core, what, strerror(errno));
    _exit(1);
}

static int64_t in_program(void *address) { return (char *)address - &__executable_start; }

/* The reply is an address and a size to send back, as often as needed, then a size of 0. */
static void send_request(const char *function, void *caller, const int64_t *words, size_t count) {
    static pthread_mutex_t one_thread = PTHREAD_MUTEX_INITIALIZER;
    Request request = {.caller = in_program(caller)};
    strncpy(request.function, function, sizeof request.function - 1);
    memcpy(request.words, words, count * sizeof *words);
    fflush(stdout); /* what is printed before a barrier appears before what follows it */
    pthread_mutex_lock(&one_thread);
    if (write(channel, &request, sizeof request) < 0) fail("lost touch with tilefold");
    for (;;) {
        int64_t wanted[2];
        if (TEMP_FAILURE_RETRY(read(channel, wanted, sizeof wanted)) <= 0) fail("lost touch with tilefold");
        if (!wanted[1]) break;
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
    Request request = {"crash", 0, {signal_number, info->si_code, (int64_t)info->si_addr}};
    void *frames[13];
    (void)context;
    for (int i = 0, count = backtrace(frames, 13); i < count; i++) request.words[3 + i] = in_program(frames[i]);
    if (write(channel, &request, sizeof request) < 0) _exit(128 + signal_number);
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

static void close_channel(void) { close(channel); }

/* Before the program's own constructors. TILEFOLD_CORE is "core channel", then "file address size" for each region. */
__attribute__((constructor(101))) static void start_core(void) {
    const char *setup = getenv("TILEFOLD_CORE");
    int file, used;
    unsigned long start, size;
    errno = EINVAL;
    if (!setup || sscanf(setup, "%d %d%n", &core, &channel, &used) != 2) fail("start this with `tilefold run`");
    for (setup += used; sscanf(setup, "%d %lu %lu%n", &file, &start, &size, &used) == 3; setup += used) {
        void *mapped = mmap((void *)start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED_NOREPLACE, file, 0);
        if (mapped != (void *)start) fail("cannot map the chip's memory at its addresses (AddressSanitizer also needs them)");
        close(file);
    }
    fcntl(channel, F_SETFD, FD_CLOEXEC); /* it must close when this core ends, whatever the core has started */
    pthread_atfork(NULL, NULL, close_channel);
    setvbuf(stdout, NULL, _IOLBF, 1 << 16); /* the cores' lines stay whole, and a stop loses none */
    watch_for_crashes();
    errno = 0;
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
