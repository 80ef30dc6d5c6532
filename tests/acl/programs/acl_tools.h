#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "acl/acl.h"
#include "aclnnop/aclnn_median.h"

/* Ends the program unless the call gives this status, with these words in its message. */
#define EXPECT(call, status, words)                                                              \
    do {                                                                                         \
        int answer = (call);                                                                        \
        if (answer != (status) || !strstr(aclGetRecentErrMsg(), words)) {                           \
            printf("line %d: %s gave %d: %s\n", __LINE__, #call, answer, aclGetRecentErrMsg());     \
            exit(2);                                                                             \
        }                                                                                        \
    } while (0)
#define OK(call) EXPECT(call, 0, "")
#define TRUE(claim) EXPECT(!!(claim), 1, "")

static inline void *upload(const void *values, size_t bytes) {
    void *data;
    OK(aclrtMalloc(&data, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    OK(values ? aclrtMemcpy(data, bytes, values, bytes, ACL_MEMCPY_HOST_TO_DEVICE) : aclrtMemset(data, bytes, 0, bytes));
    return data;
}

static inline void download(void *values, const void *data, size_t bytes) {
    OK(aclrtMemcpy(values, bytes, data, bytes, ACL_MEMCPY_DEVICE_TO_HOST));
}
