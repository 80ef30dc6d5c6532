/* libopapi */
#include "aclnnop/aclnn_median.h"
#include "forward.h"

#define LAUNCH(name)                                                                                         \
    aclnnStatus name(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream) { \
        return ACLNN(W(workspace), workspaceSize, W(executor), W(stream));                                   \
    }

#define ALONG_A_DIMENSION(name)                                                                                    \
    aclnnStatus name##GetWorkspaceSize(const aclTensor *self, int64_t dim, bool keepDim, aclTensor *valuesOut,     \
                                       aclTensor *indicesOut, uint64_t *workspaceSize, aclOpExecutor **executor) { \
        return ACLNN(W(self), dim, keepDim, W(valuesOut), W(indicesOut), W(workspaceSize), W(executor));           \
    }                                                                                                              \
    LAUNCH(name)

#define OF_ALL_ELEMENTS(name)                                                                          \
    aclnnStatus name##GetWorkspaceSize(const aclTensor *self, aclTensor *out, uint64_t *workspaceSize, \
                                       aclOpExecutor **executor) {                                     \
        return ACLNN(W(self), W(out), W(workspaceSize), W(executor));                                  \
    }                                                                                                  \
    LAUNCH(name)

ALONG_A_DIMENSION(aclnnNanMedianDim)
ALONG_A_DIMENSION(aclnnMedianDim)
OF_ALL_ELEMENTS(aclnnNanMedian)
OF_ALL_ELEMENTS(aclnnMedian)
