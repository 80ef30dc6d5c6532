/* After a fault, every way to exit gives status 1. glibc lets a handler of exit or quick_exit call that function again:
   it then runs the remaining handlers, and keeps the new status. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "internal.h"

static pid_t failed_process; /* A child that it forks later has no fault of its own. */

static void fail_exit(void) {
    if (failed_process == getpid()) exit(1);
}

static void fail_quick_exit(void) {
    if (failed_process == getpid()) quick_exit(1);
}

void tilefold_fail_at_end(pid_t process) {
    if (__atomic_exchange_n(&failed_process, process, __ATOMIC_SEQ_CST) == process) return;
    atexit(fail_exit);
    at_quick_exit(fail_quick_exit);
}

/* These two run no handlers, so they take the place of the C library's. */
void _exit(int status) {
    for (;;) syscall(SYS_exit_group, failed_process == getpid() ? 1 : status);
}

void _Exit(int status) { _exit(status); }
