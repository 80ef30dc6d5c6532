/* libnnopbase. libopapi has these functions too, since clients look for them there. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>

#include "aclnn/aclnn_base.h"
#include "forward.h"

aclnnStatus aclnnInit(const char *configPath) { return ACLNN(W(configPath)); }
aclnnStatus aclnnFinalize(void) { return ACLNN(0); }

aclTensor *aclCreateTensor(const int64_t *viewDims, uint64_t viewDimsNum, aclDataType dataType, const int64_t *strides,
                           int64_t offset, aclFormat format, const int64_t *storageDims, uint64_t storageDimsNum,
                           void *data) {
    aclTensor *tensor = NULL;
    ACLNN(W(&tensor), W(viewDims), viewDimsNum, dataType, W(strides), offset, format, W(storageDims), storageDimsNum,
          W(data));
    return tensor;
}

aclnnStatus aclDestroyTensor(const aclTensor *tensor) { return ACLNN(W(tensor)); }

aclScalar *aclCreateScalar(void *value, aclDataType dataType) {
    aclScalar *scalar = NULL;
    ACLNN(W(&scalar), W(value), dataType);
    return scalar;
}

aclnnStatus aclDestroyScalar(const aclScalar *scalar) { return ACLNN(W(scalar)); }

#define SEQUENCE(Kind, Element)                                        \
    acl##Kind *aclCreate##Kind(Element const *values, uint64_t size) { \
        acl##Kind *sequence = NULL;                                    \
        ACLNN(W(&sequence), W(values), size);                          \
        return sequence;                                               \
    }                                                                  \
    aclnnStatus aclDestroy##Kind(const acl##Kind *sequence) { return ACLNN(W(sequence)); }

SEQUENCE(IntArray, int64_t)
SEQUENCE(FloatArray, float)
SEQUENCE(BoolArray, bool)
SEQUENCE(ScalarList, const aclScalar *)
SEQUENCE(TensorList, const aclTensor *)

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

/* Hooks for a memory pool that does not exist here. No header declares them: frameworks find them with dlsym, and use
 * the same names for their pointer types. */
int InitHugeMemThreadLocal(void *pool, bool synchronous) { return (void)pool, (void)synchronous, 0; }
void UnInitHugeMemThreadLocal(void *pool, bool synchronous) { (void)pool, (void)synchronous; }
void ReleaseHugeMem(void *pool, bool synchronous) { (void)pool, (void)synchronous; }
