/* libnnopbase. libopapi has these functions too, since clients look for them there. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>

#include "aclnn/acl_meta.h"
#include "forward.h"

aclTensor *aclCreateTensor(const int64_t *viewDims, uint64_t viewDimsNum, aclDataType dataType, const int64_t *strides,
                           int64_t offset, aclFormat format, const int64_t *storageDims, uint64_t storageDimsNum,
                           void *data) {
    aclTensor *tensor = NULL;
    ACLNN(W(&tensor), W(viewDims), viewDimsNum, dataType, W(strides), offset, format, W(storageDims), storageDimsNum,
          W(data));
    return tensor;
}

aclnnStatus aclDestroyTensor(const aclTensor *tensor) { return ACLNN(W(tensor)); }

aclnnStatus aclGetViewShape(const aclTensor *tensor, int64_t **viewDims, uint64_t *viewDimsNum) {
    /* A C++ caller frees the result with delete[], so it must come from that program's operator new[]. */
    void *allocate = dlsym(RTLD_DEFAULT, "_Znam");
    return ACLNN(W(tensor), W(viewDims), W(viewDimsNum), allocate ? W(allocate) : W(malloc));
}

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor *executor) { return ACLNN(W(executor)); }

aclnnStatus aclSetTensorAddr(aclOpExecutor *executor, size_t index, aclTensor *tensor, void *address) {
    return ACLNN(W(executor), index, W(tensor), W(address));
}

aclnnStatus AclSetTensorAddr(aclOpExecutor *executor, size_t index, aclTensor *tensor, void *address) {
    return aclSetTensorAddr(executor, index, tensor, address);
}

aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor *executor) { return ACLNN(W(executor)); }
