/* Makes a million calls, and prints by how many bytes the process grew. */
#include "acl_tools.h"

static long resident(void) {
    long size, pages;
    FILE *file = fopen("/proc/self/statm", "r");
    TRUE(fscanf(file, "%ld %ld", &size, &pages) == 2);
    fclose(file);
    return pages * 4096;
}

static void eighteen_calls(aclrtStream stream, void *workspace) {
    int64_t length = 8;
    uint64_t size;
    aclOpExecutor *executor;
    aclrtEvent event;
    void *in = upload(NULL, 32), *out = upload(NULL, 4), *pinned;
    aclTensor *self = aclCreateTensor(&length, 1, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, &length, 1, in);
    aclTensor *one = aclCreateTensor(NULL, 0, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, NULL, 0, out);
    OK(aclnnNanMedianGetWorkspaceSize(self, one, &size, &executor) || aclnnNanMedian(workspace, size, executor, stream));
    OK(aclrtCreateEvent(&event) || aclrtRecordEvent(event, stream) || aclrtSynchronizeEvent(event) || aclrtDestroyEvent(event));
    OK(aclDestroyTensor(self) || aclDestroyTensor(one) || aclrtFree(in) || aclrtFree(out));
    OK(aclrtMallocHost(&pinned, 64) || aclrtFreeHost(pinned));
}

int main(void) {
    aclrtStream stream;
    long before = 0;
    OK(aclInit(NULL) || aclrtSetDevice(0) || aclrtCreateStream(&stream));
    void *workspace = upload(NULL, 512);
    for (int i = 0; i < 3000 + 1000000 / 18; i++) {
        if (i == 3000) before = resident();
        eighteen_calls(stream, workspace);
    }
    printf("%ld\n", resident() - before);
    return 0;
}
