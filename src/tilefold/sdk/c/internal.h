/* What the sources of libascendcl share. */
#include <sys/types.h>

/* Makes this process end with status 1, however it exits. */
__attribute__((visibility("hidden"))) void tilefold_fail_at_end(pid_t process);

/* Starts checking accesses to the pinned range, which ends where its shadow starts. */
__attribute__((visibility("hidden"))) void tilefold_watch_pinned(const char *start, const unsigned char *shadow);
