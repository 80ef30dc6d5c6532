/* What every aclnn operator's header needs. */
#ifndef TILEFOLD_ACLNN_BASE_H
#define TILEFOLD_ACLNN_BASE_H

#include "acl_meta.h"

#endif
