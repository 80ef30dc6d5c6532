/* Arguments: a file of floats, and a dim. Times both phases and the synchronisation. See c_calls.py. */
#include "acl/acl.h"
#include "aclnnop/aclnn_median.h"
#include "timing.h"

#define CHECK(call) \
    if (call) exit(1)

static aclTensor *on_device(uint64_t rank, aclDataType type, size_t bytes, void **data) {
    int64_t shape[] = {SIDE, SIDE};
    CHECK(aclrtMalloc(data, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    return aclCreateTensor(shape, rank, type, NULL, 0, ACL_FORMAT_ND, shape, rank, *data);
}

int main(int argc, char **argv) {
    static float host[ELEMENTS];
    void *input, *output, *workspace = NULL;
    aclrtStream stream;
    CHECK(aclInit(NULL) || aclrtSetDevice(0) || aclrtCreateStream(&stream));
    aclTensor *self = on_device(2, ACL_FLOAT, sizeof host, &input);
    aclTensor *values = on_device(1, ACL_FLOAT, 4 * SIDE, &output), *indices = on_device(1, ACL_INT64, 8 * SIDE, &output);
    read_input(host, argv[1]);
    CHECK(aclrtMemcpy(input, sizeof host, host, sizeof host, ACL_MEMCPY_HOST_TO_DEVICE));
    while (getchar() != EOF) {
        double best = 1e9;
        for (double deadline = now() + ROUND_SECONDS, start; (start = now()) < deadline;) {
            uint64_t size;
            aclOpExecutor *executor;
            CHECK(aclnnNanMedianDimGetWorkspaceSize(self, atoi(argv[argc - 1]), false, values, indices, &size, &executor));
            CHECK(!workspace && aclrtMalloc(&workspace, size, ACL_MEM_MALLOC_HUGE_FIRST));
            CHECK(aclnnNanMedianDim(workspace, size, executor, stream) || aclrtSynchronizeStream(stream));
            double taken = now() - start;
            best = taken < best ? taken : best;
        }
        printf("%g\n", best);
        fflush(stdout);
    }
    return aclFinalize();
}
