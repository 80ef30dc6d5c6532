/* Arguments: what to do wrong, and how to end. It ignores every status. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "acl/acl.h"
#include "aclnnop/aclnn_median.h"

static void *data;

static void say_goodbye(void) {
    puts("goodbye");
    fflush(stdout);
}

static void free_twice(void) {
    aclrtFree(data);
    aclrtFree(data); /* fault */
}

static void launch_after_a_refusal(void) {
    uint64_t size = 512;
    aclOpExecutor *executor = (aclOpExecutor *)&size;
    aclnnMedianGetWorkspaceSize(NULL, NULL, &size, &executor); /* refusal */
    aclnnMedian(data, size, executor, NULL);
}

static void upload_pinned(void) {
    void *pinned;
    aclrtMallocHost(&pinned, 8);
    memcpy(pinned, "12345678", 8 - !data);
    aclrtMemcpyAsync(data, 8, pinned, 8, ACL_MEMCPY_HOST_TO_DEVICE, NULL); /* pinned */
}

int main(int argc, char **argv) {
    const char *deed = argv[argc - 2], *ending = argv[argc - 1];
    int32_t device;
    atexit(say_goodbye);
    at_quick_exit(say_goodbye);
    if (!strcmp(deed, "late")) atexit(free_twice);
    aclInit(NULL);
    aclrtGetDevice(&device); /* Programs probe for a context like this. */
    aclrtSetDevice(0);
    aclrtMalloc(&data, 512, ACL_MEM_MALLOC_HUGE_FIRST);
    if (!strcmp(deed, "fault")) free_twice();
    if (!strcmp(deed, "refusal")) launch_after_a_refusal();
    if (!strcmp(deed, "pinned")) upload_pinned();
    if (!strcmp(ending, "finalize")) aclFinalize();
    if (!strcmp(ending, "exit")) exit(0);
    if (!strcmp(ending, "quick_exit")) quick_exit(0);
    if (!strcmp(ending, "_exit")) _exit(0);
    if (!strcmp(ending, "_Exit")) _Exit(0);
    if (!strcmp(ending, "abort")) abort();
    return !strcmp(ending, "seven") ? 7 : 0;
}
