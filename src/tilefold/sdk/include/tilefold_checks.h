/* tilefold's compile flags put this header before every source, so that the compiler hides no access from the checks. */
#if !defined TILEFOLD_CHECKS_H && !defined __ASSEMBLER__
#define TILEFOLD_CHECKS_H
#pragma GCC system_header

/* tilefold looks for this name to tell which sources were built with its flags. */
static const char tilefold_checked_source[] __attribute__((used)) = "built with tilefold's checks";

#ifndef __clang__
#if __GNUC__ >= 11
#pragma GCC diagnostic ignored "-Wtsan" /* It says that fences are not supported, but here they are. */
#endif

/* GCC turns these built-in functions into instructions that it does not report. The C++ library and the fortified
   C headers use them, so each becomes a real call. */
#ifdef __cplusplus
extern "C" {
#endif
#define TILEFOLD_CALLS(name) __asm__(name) __attribute__((nothrow))
void *tilefold_memcpy(void *, const void *, __SIZE_TYPE__) TILEFOLD_CALLS("memcpy");
void *tilefold_memmove(void *, const void *, __SIZE_TYPE__) TILEFOLD_CALLS("memmove");
void *tilefold_memset(void *, int, __SIZE_TYPE__) TILEFOLD_CALLS("memset");
void *tilefold_memcpy_chk(void *, const void *, __SIZE_TYPE__, __SIZE_TYPE__) TILEFOLD_CALLS("__memcpy_chk");
void *tilefold_memmove_chk(void *, const void *, __SIZE_TYPE__, __SIZE_TYPE__) TILEFOLD_CALLS("__memmove_chk");
void *tilefold_mempcpy_chk(void *, const void *, __SIZE_TYPE__, __SIZE_TYPE__) TILEFOLD_CALLS("__mempcpy_chk");
void *tilefold_memset_chk(void *, int, __SIZE_TYPE__, __SIZE_TYPE__) TILEFOLD_CALLS("__memset_chk");
char *tilefold_strcpy_chk(char *, const char *, __SIZE_TYPE__) TILEFOLD_CALLS("__strcpy_chk");
char *tilefold_strcat_chk(char *, const char *, __SIZE_TYPE__) TILEFOLD_CALLS("__strcat_chk");
char *tilefold_strncpy_chk(char *, const char *, __SIZE_TYPE__, __SIZE_TYPE__) TILEFOLD_CALLS("__strncpy_chk");
int tilefold_sprintf_chk(char *, int, __SIZE_TYPE__, const char *, ...) TILEFOLD_CALLS("__sprintf_chk");
int tilefold_snprintf_chk(char *, __SIZE_TYPE__, int, __SIZE_TYPE__, const char *, ...) TILEFOLD_CALLS("__snprintf_chk");
#undef TILEFOLD_CALLS
#ifdef __cplusplus
}
#endif

#define __builtin_memcpy(...) tilefold_memcpy(__VA_ARGS__)
#define __builtin_memmove(...) tilefold_memmove(__VA_ARGS__)
#define __builtin_memset(...) tilefold_memset(__VA_ARGS__)
#define __builtin___memcpy_chk(...) tilefold_memcpy_chk(__VA_ARGS__)
#define __builtin___memmove_chk(...) tilefold_memmove_chk(__VA_ARGS__)
#define __builtin___mempcpy_chk(...) tilefold_mempcpy_chk(__VA_ARGS__)
#define __builtin___memset_chk(...) tilefold_memset_chk(__VA_ARGS__)
#define __builtin___strcpy_chk(...) tilefold_strcpy_chk(__VA_ARGS__)
#define __builtin___strcat_chk(...) tilefold_strcat_chk(__VA_ARGS__)
#define __builtin___strncpy_chk(...) tilefold_strncpy_chk(__VA_ARGS__)
#define __builtin___sprintf_chk(...) tilefold_sprintf_chk(__VA_ARGS__)
#define __builtin___snprintf_chk(...) tilefold_snprintf_chk(__VA_ARGS__)
#endif

#endif
