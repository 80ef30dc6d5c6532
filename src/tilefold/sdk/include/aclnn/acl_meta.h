/* Descriptors and executors. */
#ifndef TILEFOLD_ACL_META_H
#define TILEFOLD_ACL_META_H

#include <stdbool.h>

#include "../acl/acl_base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t aclnnStatus;
typedef struct aclTensor aclTensor;
typedef struct aclScalar aclScalar;
typedef struct aclIntArray aclIntArray;
typedef struct aclFloatArray aclFloatArray;
typedef struct aclBoolArray aclBoolArray;
typedef struct aclScalarList aclScalarList;
typedef struct aclTensorList aclTensorList;
typedef struct aclOpExecutor aclOpExecutor;

#define ACLNN_SUCCESS 0
#define ACLNN_ERR_PARAM_NULLPTR 161001
#define ACLNN_ERR_PARAM_INVALID 161002
#define ACLNN_ERR_RUNTIME_ERROR 361001
#define ACLNN_ERR_INNER 561000

/* Copies its arrays. Strides and offset count elements; NULL strides mean contiguous. Returns NULL on failure.
 * The view must lie within the storage shape, unless that is NULL or has no dimensions. */
aclTensor *aclCreateTensor(const int64_t *viewDims, uint64_t viewDimsNum, aclDataType dataType, const int64_t *strides,
                           int64_t offset, aclFormat format, const int64_t *storageDims, uint64_t storageDimsNum,
                           void *data);
aclnnStatus aclDestroyTensor(const aclTensor *tensor);

/* Each of these creators returns NULL on failure. */
aclScalar *aclCreateScalar(void *value, aclDataType dataType);
aclnnStatus aclDestroyScalar(const aclScalar *scalar);
aclIntArray *aclCreateIntArray(const int64_t *values, uint64_t size);
aclnnStatus aclDestroyIntArray(const aclIntArray *array);
aclFloatArray *aclCreateFloatArray(const float *values, uint64_t size);
aclnnStatus aclDestroyFloatArray(const aclFloatArray *array);
aclBoolArray *aclCreateBoolArray(const bool *values, uint64_t size);
aclnnStatus aclDestroyBoolArray(const aclBoolArray *array);

/* Destroying a list destroys its members. */
aclScalarList *aclCreateScalarList(const aclScalar *const *values, uint64_t size);
aclnnStatus aclDestroyScalarList(const aclScalarList *list);
aclTensorList *aclCreateTensorList(const aclTensor *const *values, uint64_t size);
aclnnStatus aclDestroyTensorList(const aclTensorList *list);

/* Free *viewDims with delete[] in C++, or with free in C. */
aclnnStatus aclGetViewShape(const aclTensor *tensor, int64_t **viewDims, uint64_t *viewDimsNum);

/* A launch consumes its executor unless this was called. The index counts the tensors in the order of the arguments. */
aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor *executor);
aclnnStatus aclSetTensorAddr(aclOpExecutor *executor, size_t index, aclTensor *tensor, void *address);
aclnnStatus AclSetTensorAddr(aclOpExecutor *executor, size_t index, aclTensor *tensor, void *address);
aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor *executor);

#ifdef __cplusplus
}
#endif

#endif
