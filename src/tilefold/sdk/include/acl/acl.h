/* The part of the Ascend runtime that tilefold implements. */
#ifndef TILEFOLD_ACL_H
#define TILEFOLD_ACL_H

#include "acl_rt.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A path must name a file, whose contents are not read. */
aclError aclInit(const char *configPath);
aclError aclFinalize(void);

#ifdef __cplusplus
}
#endif

#endif
