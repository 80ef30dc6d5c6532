/* Starts tilefold's own Python inside a C program, on first use. `installation.h` says where that Python is. */
#include <Python.h>
#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <strings.h>
#include <sys/mman.h>
#include <unistd.h>

#include "acl/acl.h"
#include "forward.h"
#include "installation.h"
#include "internal.h"

/* Python forgets a foreign thread between calls, so its state lives here. Mirrored in acl/runtime/pointers.py. */
typedef struct {
    int64_t status;
    int64_t context;
    char message[1024];
} Caller;

/* Present under LeakSanitizer, which should report the program's leaks and not the interpreter's lasting memory. */
__attribute__((weak)) void __lsan_disable(void);
__attribute__((weak)) void __lsan_enable(void);

static __thread Caller caller;
static void (*entry)(const char *function, const int64_t *words, Caller *caller);
static char start_failure[900];

static const int *failed_process; /* in acl/runtime/findings.py */

/* Device and pinned pointers lie in a reserved range, which acl/runtime/address_space.py divides. */
static char *reserved_start;
static size_t reserved_size = (size_t)1 << 43;
static struct sigaction previous_handler;

static void explain_crash(int signal_number, siginfo_t *info, void *context) {
    (void)context;
    int is_access = info->si_code > 0; /* and not a signal that was sent */
    /* The program's own instruction raised this signal, so Python is in a state to be called. It does not return. */
    if (is_access && entry && (size_t)((char *)info->si_addr - reserved_start) < reserved_size)
        tilefold_forward("crash", 0, (const int64_t[]){W(info->si_addr)});
    sigaction(signal_number, &previous_handler, NULL); /* a bad access repeats on return, and goes there */
    if (!is_access) raise(signal_number);
}

static void reserve_addresses(void) {
    for (; reserved_size; reserved_size /= 16) {
        reserved_start = mmap(NULL, reserved_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (reserved_start != MAP_FAILED) break;
    }
    struct sigaction action = {.sa_sigaction = explain_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGSEGV, &action, &previous_handler);
}

static void fail_to_start(const char *cause) {
    snprintf(start_failure, sizeof start_failure,
             "cannot start %.300s (%.400s); if it or tilefold has moved, run `tilefold sdk` again", EXECUTABLE, cause);
}

/* A process that has its own Python binds our calls to that one, which cannot load another version's packages. */
static int has_our_python(void) {
    int major = 0, minor = 0;
    sscanf(Py_GetVersion(), "%d.%d", &major, &minor);
    if (major == PY_MAJOR_VERSION && minor == PY_MINOR_VERSION) return 1;
    snprintf(start_failure, sizeof start_failure,
             "this process has Python %d.%d, but the libraries were built for Python %d.%d, and a process can hold only"
             " one version; run the program with %.300s, or install tilefold in the program's Python"
             " and run `tilefold sdk` from there",
             major, minor, PY_MAJOR_VERSION, PY_MINOR_VERSION, EXECUTABLE);
    return 0;
}

static int start_interpreter(void) {
    /* Extension modules look for Python's symbols globally, even if the program loaded us with RTLD_LOCAL. */
    dlopen(LIBPYTHON, RTLD_NOW | RTLD_GLOBAL);

    /* Isolated: deaf to PYTHONHOME and the like, and leaving the locale, signals and stdio to the program. */
    PyPreConfig early;
    PyPreConfig_InitIsolatedConfig(&early);
    early.utf8_mode = 1;
    if (__lsan_disable) early.allocator = PYMEM_ALLOCATOR_MALLOC; /* it cannot follow pointers in Python's arenas */
    PyStatus status = Py_PreInitialize(&early);
    PyConfig config;
    PyConfig_InitIsolatedConfig(&config);
    if (!PyStatus_Exception(status)) status = PyConfig_SetBytesString(&config, &config.executable, EXECUTABLE);
    if (!PyStatus_Exception(status)) status = Py_InitializeFromConfig(&config);
    PyConfig_Clear(&config);
    if (PyStatus_Exception(status)) {
        fail_to_start(status.err_msg ? status.err_msg : "it exited");
        return 0;
    }
    /* Python takes over Ctrl-C when this module is first imported. */
    struct sigaction programs;
    sigaction(SIGINT, NULL, &programs);
    Py_XDECREF(PyImport_ImportModule("_signal"));
    sigaction(SIGINT, &programs, NULL);
    PyEval_SaveThread();
    return 1;
}

static void *address_named(PyObject *names, const char *name) {
    return PyLong_AsVoidPtr(PyDict_GetItemString(names, name));
}

static void connect_to_tilefold(int is_embedded) {
    PyGILState_STATE lock = PyGILState_Ensure();
    PyObject *names = Py_BuildValue("{sisKsK}", "is_embedded", is_embedded, "start", (unsigned long long)reserved_start,
                                    "size", (unsigned long long)reserved_size);
    PyObject *done = names ? PyRun_String(BOOTSTRAP, Py_file_input, names, names) : NULL;
    if (done) {
        failed_process = address_named(names, "failed_process");
        tilefold_watch_pinned(address_named(names, "pinned"), address_named(names, "shadow"));
        *(void **)&entry = address_named(names, "entry");
    } else {
        fail_to_start("importing tilefold or its operators failed");
        PyErr_PrintEx(0);
    }
    Py_XDECREF(done);
    Py_XDECREF(names);
    PyGILState_Release(lock);
}

static pid_t starter;

static void forward_at_end(const char *function) {
    /* A forked child has no stream threads, and one of them may have held Python's lock. */
    if (getpid() == starter && Py_IsInitialized()) tilefold_forward(function, 0, NULL);
}

static void finish(void) { forward_at_end("exit"); }

/* Queued work may load libraries, such as LLVM, whose exit handlers then run before `finish` and pull their state from
   under it. Only the destructors of the exiting thread run earlier, so each thread that calls us gets one. */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library);
extern void *__dso_handle;

static void drain_streams(void *unused) {
    (void)unused;
    forward_at_end("drain");
}

static void drain_streams_when_this_thread_ends(void) {
    static __thread int is_arranged;
    if (!is_arranged) __cxa_thread_atexit_impl(drain_streams, NULL, &__dso_handle);
    is_arranged = 1;
}

static void start(void) {
    if (!has_our_python()) return;
    reserve_addresses();
    int is_embedded = !Py_IsInitialized();
    if (!is_embedded || start_interpreter()) connect_to_tilefold(is_embedded);
    starter = getpid();
    if (entry) atexit(finish);
}

/* Python normally reads this variable, in strictness.py. This is for when it could not start. */
static int is_strict(void) {
    const char *text = getenv("TILEFOLD_STRICT");
    return text && (!strcmp(text, "1") || !strcasecmp(text, "true") || !strcasecmp(text, "yes") || !strcasecmp(text, "on"));
}

int tilefold_forward(const char *function, int failure, const int64_t *words) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    fenv_t programs; /* -ffast-math flushes subnormals to zero, and new threads would inherit that */
    fegetenv(&programs);
    fesetenv(FE_DFL_ENV);
    if (__lsan_disable) __lsan_disable();
    pthread_once(&once, start);
    caller.status = failure;
    if (entry) {
        drain_streams_when_this_thread_ends();
        entry(function, words, &caller);
        if (*failed_process) tilefold_fail_at_end(*failed_process);
    } else {
        snprintf(caller.message, sizeof caller.message, "%s: %s", function, start_failure);
        fprintf(stderr, "tilefold: %s\n", caller.message);
        if (is_strict()) tilefold_fail_at_end(getpid());
    }
    if (__lsan_enable) __lsan_enable();
    fesetenv(&programs);
    return (int)caller.status;
}

const char *aclGetRecentErrMsg(void) { return caller.message; }
