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
#include <sys/socket.h>
#include <unistd.h>

#include "accesses.h"
#include "dsp/checks.h"
#include "reduce.h"

/* Mirrored in dsp/runtime/core.py. Code addresses are those of the executable file. */
typedef struct {
    char function[32];
    int64_t caller;
    int64_t reserved;
    int64_t words[16];
} Request;

extern const Elf64_Ehdr __ehdr_start;
extern const char etext[];

static int core, channel;

static void fail(const char *what) {
    fprintf(stderr, "tilefold: core %d: %s: %s\n", core, what, strerror(errno));
    _exit(1);
}

int64_t tilefold_in_program(void *address) {
    return (int64_t)address - (__ehdr_start.e_type == ET_DYN ? (int64_t)&__ehdr_start : 0);
}

/* The command asks for a core's bytes, has it check a call's accesses, or with neither lets it go on. */
typedef struct {
    void *address;
    int64_t size;
    CallAccess accesses[256];
} Reply;

/* The channel is used through send and recv, since read and write would count as the program's own accesses. */
static void send_request(const char *function, void *caller, const int64_t *words, size_t count) {
    static pthread_mutex_t one_thread = PTHREAD_MUTEX_INITIALIZER;
    Request request = {.caller = tilefold_in_program(caller)};
    strncpy(request.function, function, sizeof request.function - 1);
    memcpy(request.words, words, count * sizeof *words);
    fflush(stdout); /* what is printed before a barrier appears before what follows it */
    pthread_mutex_lock(&one_thread);
    if (send(channel, &request, sizeof request, 0) < 0) fail("lost touch with tilefold");
    for (;;) {
        Reply reply;
        ssize_t length = TEMP_FAILURE_RETRY(recv(channel, &reply, sizeof reply, 0));
        if (length <= 0) fail("lost touch with tilefold");
        size_t access_count = (length - offsetof(Reply, accesses)) / sizeof(CallAccess);
        if (!reply.size && !access_count) break;
        for (size_t i = 0; i < access_count; i++) tilefold_check_call(&reply.accesses[i], caller);
        /* The kernel refuses a bad address where reading it ourselves would crash. One byte says that none follow. */
        int has_sent = reply.size && send(channel, reply.address, reply.size, 0) >= 0;
        if (!has_sent && send(channel, "", 1, 0) < 0) fail("cannot reply");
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
    for (int i = 0, count = backtrace(frames, 13); i < count; i++) request.words[3 + i] = tilefold_in_program(frames[i]);
    if (send(channel, &request, sizeof request, 0) < 0) _exit(128 + signal_number);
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

/* This runs before the program's own constructors. TILEFOLD_CORE is "core channel ledger", then "file address size" for
   each region, with the private one last. */
__attribute__((constructor(101))) static void start_core(void) {
    const char *setup = getenv("TILEFOLD_CORE");
    int ledger, file, used;
    unsigned long start, size;
    if (!setup || sscanf(setup, "%d %d %d%n", &core, &channel, &ledger, &used) != 3) {
        /* dsp/runtime/executable.py knows the library by the words in brackets. */
        fputs("tilefold: error: start this DSP program with `tilefold run --platform NAME PROGRAM`"
              " (tilefold DSP core, protocol 2)\n", stderr);
        _exit(1);
    }
    if (!tilefold_open_ledger(ledger, core)) fail("cannot map the memory for its checks");
    for (setup += used; sscanf(setup, "%d %lu %lu%n", &file, &start, &size, &used) == 3; setup += used) {
        void *mapped = mmap((void *)start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED_NOREPLACE, file, 0);
        if (mapped != (void *)start) fail("cannot map the chip's memory at its addresses (AddressSanitizer also needs them)");
        int is_shared = setup[used] != '\0';
        if (!tilefold_watch_region(ledger, start, size, is_shared)) fail("cannot map the memory for its checks");
        close(file);
    }
    close(ledger);
    fcntl(channel, F_SETFD, FD_CLOEXEC); /* it must close when this core ends, whatever the core has started */
    pthread_atfork(NULL, NULL, close_channel);
    setvbuf(stdout, NULL, _IOLBF, 1 << 16); /* the cores' lines stay whole, and a stop loses none */
    watch_for_crashes();
    errno = 0;
}

/* This runs after the program's own destructors, and tells the command how the program ended. */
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
