/* Calls an operator that ops.py declares. Its header and its checks come from that declaration.
 *
 *     tilefold run --operators examples/acl_softmax/ops.py examples/acl_softmax/main.c
 */
#include <stdio.h>
#include <stdlib.h>

#include "acl/acl.h"
#include "aclnnop/aclnn_softmax.h"

static void check(int status) {
    if (status != 0) exit(1); /* tilefold has printed the cause */
}

int main(void) {
    float scores[2][3] = {{1, 2, 3}, {1000, 1000, 999}};
    int64_t shape[] = {2, 3};
    void *data, *workspace;
    check(aclInit(NULL));
    check(aclrtSetDevice(0));
    check(aclrtMalloc(&data, sizeof scores, ACL_MEM_MALLOC_HUGE_FIRST));
    check(aclrtMemcpy(data, sizeof scores, scores, sizeof scores, ACL_MEMCPY_HOST_TO_DEVICE));
    aclTensor *tensor = aclCreateTensor(shape, 2, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, shape, 2, data);

    uint64_t size;
    aclOpExecutor *executor;
    check(aclnnSoftmaxGetWorkspaceSize(tensor, -1, tensor, &size, &executor));
    check(aclrtMalloc(&workspace, size, ACL_MEM_MALLOC_HUGE_FIRST));
    check(aclnnSoftmax(workspace, size, executor, NULL));
    check(aclrtSynchronizeStream(NULL));

    check(aclrtMemcpy(scores, sizeof scores, data, sizeof scores, ACL_MEMCPY_DEVICE_TO_HOST));
    for (int row = 0; row < 2; row++) printf("%.4f %.4f %.4f\n", scores[row][0], scores[row][1], scores[row][2]);
    check(aclDestroyTensor(tensor));
    check(aclrtFree(workspace));
    check(aclrtFree(data));
    check(aclrtResetDevice(0));
    return aclFinalize();
}
