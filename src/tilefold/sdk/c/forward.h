/* Every acl function passes its name and its arguments, as 64-bit words, to acl/runtime/entry.py. */
#include <stdint.h>

/* Returns `failure` if Python gives no status of its own. */
int tilefold_forward(const char *function, int failure, const int64_t *words);

#define W(value) ((int64_t)(value))
#define REAL(value) (((union { double real; int64_t word; }){.real = (value)}).word)
#define ACL(...) tilefold_forward(__func__, ACL_ERROR_INTERNAL_ERROR, (const int64_t[]){__VA_ARGS__})
#define ACLNN(...) tilefold_forward(__func__, ACLNN_ERR_INNER, (const int64_t[]){__VA_ARGS__})
