/* What every aclnn operator's header needs. */
#ifndef TILEFOLD_ACLNN_BASE_H
#define TILEFOLD_ACLNN_BASE_H

#include "acl_meta.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Both are optional. A path must name a file, whose contents are not read. */
aclnnStatus aclnnInit(const char *configPath);
aclnnStatus aclnnFinalize(void);

#ifdef __cplusplus
}
#endif

#endif
