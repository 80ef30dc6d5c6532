/* The FT DSP library's Reduce operator, as tilefold runs it: see `tilefold run --help`. */
#ifndef TILEFOLD_REDUCE_H
#define TILEFOLD_REDUCE_H

/* This header comes before the program's first line, where <stdint.h> would spoil a later `#define _GNU_SOURCE`. */
#ifdef __INT8_TYPE__
typedef __INT8_TYPE__ int8_t;
typedef __INT16_TYPE__ int16_t;
typedef __INT32_TYPE__ int32_t;
typedef __INT64_TYPE__ int64_t;
typedef __UINT8_TYPE__ uint8_t;
typedef __UINT16_TYPE__ uint16_t;
typedef __UINT32_TYPE__ uint32_t;
typedef __UINT64_TYPE__ uint64_t;
typedef __UINTPTR_TYPE__ uintptr_t;
#else
#include <stdint.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* `tilefold run` defines a TILEFOLD_OWN_ macro for each part that the source declares itself. */

/* IEEE binary16. Where the compiler has no such type, only the bits are offered, so that no arithmetic is misread. */
#ifdef TILEFOLD_OWN_HALF
#define TILEFOLD_HALF void
#elif defined __FLT16_MANT_DIG__
__extension__ typedef _Float16 half;
#else
typedef struct half {
    uint16_t bits;
} half;
#endif
#ifndef TILEFOLD_HALF
#define TILEFOLD_HALF half
#endif

#ifndef TILEFOLD_OWN_MODES
enum {
    Reduce_Mean = 0,
    Reduce_Max = 1,
    Reduce_Min = 2,
    Reduce_Prod = 3,
    Reduce_Sum = 4,
    Reduce_SumSquare = 5,
    Reduce_ASum = 6,
    Reduce_L2Norm = 7
};
#endif

#ifdef TILEFOLD_OWN_PARAMETER
struct ReduceParameter;
#define TILEFOLD_PARAMETER struct ReduceParameter
#elif defined TILEFOLD_OWN_PARAMETER_NAME
#define TILEFOLD_PARAMETER void
#else
#define TILEFOLD_PARAMETER ReduceParameter
/* Step i sees what is left of the data as outer_sizes_[i] x axis_sizes_[i] x inner_sizes_[i], and drops the middle. */
typedef struct ReduceParameter {
    void **data_buffers_; /* one for each step but the last, in DDR or SMC */
    int *outer_sizes_;
    int *inner_sizes_;
    int *axis_sizes_;
    int total_num_;
    int num_axes_;
    int mode_;
    int output_num_; /* read by the _p functions only */
} ReduceParameter;
#endif

int get_core_id(void);
int GetCoreNum(int core_mask);
int GetLogicCoreId(int core_mask, int core_id); /* the core's rank in the mask, or -1 outside it */
void sys_bar(int barrier_id, int core_num);

#define TILEFOLD_DECLARE_REDUCE(prefix, source, result)                                                   \
    void prefix##_reduce_s(source *src_data, result *dst_data, TILEFOLD_PARAMETER *param, int core_mask); \
    void prefix##_reduce_p(source *src_data, result *dst_data, void *tmp_src_data, void *tmp_dst_data,    \
                           TILEFOLD_PARAMETER *param, int core_mask);

#ifndef TILEFOLD_OWN_FUNCTIONS
TILEFOLD_DECLARE_REDUCE(i8, int8_t, int8_t)
TILEFOLD_DECLARE_REDUCE(i16, int16_t, TILEFOLD_HALF)
TILEFOLD_DECLARE_REDUCE(i32, int, float)
TILEFOLD_DECLARE_REDUCE(hp, TILEFOLD_HALF, TILEFOLD_HALF)
TILEFOLD_DECLARE_REDUCE(fp, float, float)
TILEFOLD_DECLARE_REDUCE(dp, double, double)
TILEFOLD_DECLARE_REDUCE(tilefold_same_i16, int16_t, int16_t)
TILEFOLD_DECLARE_REDUCE(tilefold_same_i32, int, int)
#endif

#undef TILEFOLD_DECLARE_REDUCE
#undef TILEFOLD_PARAMETER
#undef TILEFOLD_HALF

/* The published signatures take int16 to half and int32 to float, which may be misprints. */
#ifdef TILEFOLD_SAME_TYPE_OUTPUT
#define i16_reduce_s tilefold_same_i16_reduce_s
#define i16_reduce_p tilefold_same_i16_reduce_p
#define i32_reduce_s tilefold_same_i32_reduce_s
#define i32_reduce_p tilefold_same_i32_reduce_p
#endif

#ifdef __cplusplus
}
#endif

#endif
