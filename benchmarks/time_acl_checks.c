/* Prints the least processor time that each kind of work takes, in seconds. See acl_checks.py. */
#include <string.h>

#include "acl/acl.h"
#include "aclnnop/aclnn_median.h"
#include "timing.h"

#define CHECK(call) \
    if (call) exit(1)

enum { BYTES = 4 * ELEMENTS };
static float *ordinary, *pinned;
static void *device, *results, *workspace;
static aclTensor *input, *values, *indices;

static void fill(float *target) {
    for (int i = 0; i < ELEMENTS; i++) target[i] = i;
}

static void fill_ordinary(void) { fill(ordinary); }
static void fill_pinned(void) { fill(pinned); }
static void copy_to_pinned(void) { memcpy(pinned, ordinary, BYTES); }

static void upload(size_t bytes) {
    CHECK(aclrtMemcpyAsync(device, BYTES, pinned, bytes, ACL_MEMCPY_HOST_TO_DEVICE, NULL) || aclrtSynchronizeStream(NULL));
}

static void upload_all(void) { upload(BYTES); }
static void upload_little(void) { upload(64); }

static void launch(void) {
    uint64_t size;
    aclOpExecutor *executor;
    CHECK(aclnnNanMedianDimGetWorkspaceSize(input, 1, false, values, indices, &size, &executor));
    CHECK(aclnnNanMedianDim(workspace, size, executor, NULL) || aclrtSynchronizeStream(NULL));
}

/* It counts all threads. Unlike the wall clock, it hardly depends on what else the machine is doing. */
static double processor_time(void) { return (double)clock() / CLOCKS_PER_SEC; }

static void print_time(const char *label, void (*work)(void)) {
    double best = 1e9;
    work();
    for (double deadline = processor_time() + ROUND_SECONDS, start; (start = processor_time()) < deadline;) {
        work();
        double taken = processor_time() - start;
        best = taken < best ? taken : best;
    }
    printf("%s\t%g\n", label, best);
}

int main(void) {
    int64_t shape[] = {SIDE, SIDE};
    ordinary = malloc(BYTES);
    CHECK(aclInit(NULL) || aclrtSetDevice(0) || aclrtMallocHost((void **)&pinned, BYTES));
    CHECK(aclrtMalloc(&device, BYTES, 0) || aclrtMalloc(&results, 12 * SIDE, 0) || aclrtMalloc(&workspace, 12 * SIDE, 0));
    input = aclCreateTensor(shape, 2, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, shape, 2, device);
    indices = aclCreateTensor(shape, 1, ACL_INT64, NULL, 0, ACL_FORMAT_ND, shape, 1, results);
    values = aclCreateTensor(shape, 1, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, shape, 1, (int64_t *)results + SIDE);
    print_time("a host loop that fills 64 MiB of ordinary memory", fill_ordinary);
    print_time("the same loop on pinned memory", fill_pinned);
    print_time("`memcpy` of 64 MiB to pinned memory", copy_to_pinned);
    print_time("a queued upload of 64 MiB, and its wait", upload_all);
    print_time("a queued upload of 64 bytes, and its wait", upload_little);
    print_time("`aclnnNanMedianDim` of 64 MiB, and its wait", launch);
    return aclFinalize();
}
