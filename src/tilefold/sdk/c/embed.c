/* Starts tilefold's own Python inside a C program, on first use. `installation.h` says where that Python is. */
#include <Python.h>
#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "acl/acl.h"
#include "forward.h"
#include "installation.h"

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

/* Device pointers lie in a range that is reserved but inaccessible. Their data is kept elsewhere. */
static char *device_start;
static size_t device_size = (size_t)1 << 42;
static struct sigaction previous_handler;

static void explain_fault(int signal_number, siginfo_t *info, void *context) {
    static const char text[] = "tilefold: host code read or wrote device memory; use aclrtMemcpy\n";
    (void)context;
    if ((size_t)((char *)info->si_addr - device_start) < device_size) {
        ssize_t ignored = write(STDERR_FILENO, text, sizeof text - 1);
        (void)ignored;
    }
    sigaction(signal_number, &previous_handler, NULL); /* a fault repeats on return, and goes there */
    if (info->si_code <= 0) raise(signal_number);
}

static void reserve_device_addresses(void) {
    for (; device_size; device_size /= 16) {
        device_start = mmap(NULL, device_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (device_start != MAP_FAILED) break;
    }
    struct sigaction action = {.sa_sigaction = explain_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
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

static void connect_to_tilefold(int is_embedded) {
    PyGILState_STATE lock = PyGILState_Ensure();
    PyObject *names = Py_BuildValue("{sisKsK}", "is_embedded", is_embedded, "start", (unsigned long long)device_start,
                                    "size", (unsigned long long)device_size);
    PyObject *done = names ? PyRun_String(BOOTSTRAP, Py_file_input, names, names) : NULL;
    if (done) {
        *(void **)&entry = PyLong_AsVoidPtr(PyDict_GetItemString(names, "entry"));
    } else {
        fail_to_start("importing tilefold failed");
        PyErr_PrintEx(0);
    }
    Py_XDECREF(done);
    Py_XDECREF(names);
    PyGILState_Release(lock);
}

static pid_t starter;

static void finish(void) {
    /* A forked child has no stream threads, and one of them may have held Python's lock. */
    if (getpid() == starter && Py_IsInitialized()) tilefold_forward("exit", 0, NULL);
}

static void start(void) {
    if (!has_our_python()) return;
    reserve_device_addresses();
    int is_embedded = !Py_IsInitialized();
    if (!is_embedded || start_interpreter()) connect_to_tilefold(is_embedded);
    starter = getpid();
    if (entry) atexit(finish);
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
        entry(function, words, &caller);
    } else {
        snprintf(caller.message, sizeof caller.message, "%s: %s", function, start_failure);
        fprintf(stderr, "tilefold: %s\n", caller.message);
    }
    if (__lsan_enable) __lsan_enable();
    fesetenv(&programs);
    return (int)caller.status;
}

const char *aclGetRecentErrMsg(void) { return caller.message; }
