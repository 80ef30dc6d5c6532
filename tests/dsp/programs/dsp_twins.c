/* Planted bugs and their sound twins, for MT7004, as C or C++. The arguments are a case's name and "sound" or "broken".
   A sound twin prints nothing and ends with 0. A broken one must be reported at each line with a comment "fault: WORDS",
   with those words. See dsp_twins.py. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef __cplusplus
#include <algorithm>
#include <atomic>
#include <fstream>
#include <memory>
#include <numeric>
#include <sstream>
#include <vector>
#endif

#include "reduce.h"

#define CASE(name) if (!strcmp(argv[1], name))
#define CPP_CASE CASE
#define APART __attribute__((noinline))
#define EXPECT(truth) (void)((truth) || (wrong = 9))

enum { N = 64, SHARE = N / 4, LARGE = 1 << 18 };

typedef struct { char tag; double value; float samples[5]; } Padded;
typedef struct { char tag; int value; } Small;
typedef struct { char tag; short value; } Tiny;
typedef struct { int left, right; } Pair;
typedef struct { float values[N]; } Row;
typedef struct { unsigned low : 3, high : 5; } Bits;

static float *const x = (float *)0x80000000, *const y = (float *)0x90000000, *const z = (float *)0xA0000000;
static float *const own = (float *)0x10000000;
static int *const flag = (int *)0x0C100000;
static ReduceParameter *const shared = (ReduceParameter *)0x0C000000;
static int me, wrong, one = 1, length;
static ReduceParameter parameter;

static void all_meet(void) { sys_bar(0, 4); }

static void fill(float *data, int count) {
    for (int i = 0; i < count; i++) data[i] = 1;
}

static void fill_and_meet(float *data, int count) {
    if (me == 0) fill(data, count);
    all_meet();
}

static ReduceParameter *sum_of(int count) {
    ReduceParameter sum = {NULL, &one, &one, &length, count, 1, Reduce_Sum, 1};
    length = count;
    parameter = sum;
    return &parameter;
}

/* This sums 8 x 8 values in two steps. */
static ReduceParameter *sum_through(float *intermediate) {
    static int outer[] = {8, 1}, inner[] = {1, 1}, axis[] = {8, 8};
    static void *buffers[1];
    ReduceParameter sum = {buffers, outer, inner, axis, N, 2, Reduce_Sum, 1};
    buffers[0] = intermediate;
    parameter = sum;
    return &parameter;
}

/* This sets only the members that a one-step _s call reads, and leaves the mode to the caller. */
static void pack_shared(void) {
    int *sizes = (int *)(shared + 1);
    sizes[0] = 1, sizes[1] = N;
    shared->outer_sizes_ = shared->inner_sizes_ = sizes, shared->axis_sizes_ = sizes + 1;
    shared->total_num_ = N, shared->num_axes_ = 1;
}

APART int one_side(const Pair *pair, int wants_left) { return wants_left ? pair->left : pair->right; }

APART Row row_of_ones(void) {
    Row row;
    fill(row.values, N);
    return row;
}

static void races(char **argv, int broken) {
    CASE("missing barrier") {
        fill(x + me * SHARE, SHARE);
        if (!broken) all_meet();
        fp_reduce_s(x, y, sum_of(N), 15); /* fault: as src_data of fp_reduce_s */
        EXPECT(*y == N);
    }
    CASE("fence for a barrier") {
        fill(x + me * SHARE, SHARE);
        if (broken) __sync_synchronize();
        else all_meet();
        fp_reduce_s(x, y, sum_of(N), 15); /* fault: a race */
    }
    CASE("barrier leaves a core out") {
        if (me == 0) fill(x, N);
        if (me < 4 - broken) sys_bar(0, 4 - broken);
        fp_reduce_s(x, y, sum_of(N), 15); /* fault: core 3 reads */
    }
    CASE("chain of barriers") {
        if (me == 3) fill(x, N);
        if (me >= 2) sys_bar(1, 2);
        if (!broken && (me == 2 || me == 1)) sys_bar(2, 2);
        if (me <= 1) sys_bar(3, 2), fp_reduce_s(x, y, sum_of(N), 3); /* fault: core 3 writes */
    }
    CASE("equal values") {
        if (me == 0 || broken) memset(x, 0, 4 * N); /* fault: a race */
        all_meet();
        fp_reduce_s(x, y, sum_of(N), 15);
    }
    CASE("shares overlap by a byte") {
        for (int i = 0; i < 3 + (broken && me == 1); i++) ((unsigned char *)x)[3 * me + i] = 200; /* fault: 0x80000006 */
    }
    CASE("own read") {
        y[me] = (float)me;
        if (!broken) all_meet();
        if (me == 0) EXPECT(y[1] + y[2] + y[3] == 6); /* fault: a race */
    }
    CASE("refill while others read") for (int round = 0; round < 3; round++) {
        fill_and_meet(x, N);
        EXPECT(x[me] == 1); /* fault: core 0 writes */
        if (!broken) all_meet();
    }
    CASE("late writer outside the mask") {
        fill_and_meet(x, N);
        if (me == 3) usleep(20000), x[N - broken] = 2; /* fault: core 3 writes */
        fp_reduce_s(x, y, sum_of(N), 3); /* fault: src_data */
    }
    CASE("writer ends early") {
        fill(x + me * SHARE, SHARE);
        if (me < 3) sys_bar(0, 3), fp_reduce_s(x, y, sum_of(3 * SHARE + broken), 7); /* fault: core 3 writes */
    }
    CASE("reader outside the mask") {
        fill_and_meet(x, N);
        fp_reduce_s(x, y, sum_of(N), 3); /* fault: dst_data */
        if (!broken) all_meet();
        if (me == 2) EXPECT(*y == N); /* fault: core 2 reads */
    }
    CASE("calls order their cores") {
        fill_and_meet(x, N);
        for (int round = 0; round < 3; round++) {
            fp_reduce_s(x, z, sum_of(N), broken ? 7 : 15);
            fp_reduce_s(z, y, sum_of(1), 15); /* fault: core 3 reads */
            if (me == 0) EXPECT(*y == N);
        }
    }
    CASE("teams share an output") {
        fill_and_meet(x, N);
        fp_reduce_s(x, y + (broken ? 0 : me / 2), sum_of(N), 3 << me / 2 * 2); /* fault: dst_data */
    }
    CASE("teams share an intermediate") {
        fill_and_meet(x, N);
        fp_reduce_s(x, y + me / 2, sum_through(z + me / 2 * (8 - broken)), 3 << me / 2 * 2); /* fault: data_buffers_[0] */
        EXPECT(y[me / 2] == N);
    }
    CASE("cores share a temporary") {
        fill(own, N);
        fp_reduce_p(own, own + N, x + me * N, y + (broken ? 0 : me), sum_of(N), 1 << me); /* fault: tmp_dst_data */
        EXPECT(own[N] == N);
    }
    CASE("late mode") {
        if (me == 0) pack_shared(), shared->mode_ = Reduce_Max;
        fill_and_meet(x, N);
        if (me == 2) shared->mode_ = Reduce_Sum; /* fault: param->mode_ */
        if (!broken) all_meet();
        fp_reduce_s(x, y, shared, 15);
    }
    CASE("structure assigned") {
        Row row = {{1}};
        if (me == 0) *(Row *)x = row; /* fault: a race */
        if (!broken) all_meet();
        if (me == 1) EXPECT(x[N - 1] == 0); /* fault: core 1 reads */
    }
    CASE("neighbouring members") {
        Pair *pair = (Pair *)x;
        if (me == 0) pair->left = 5;
        if (me == 1) pair->right = 5; /* fault: a race */
        if (me == 0) EXPECT(one_side(pair, !broken) == 5);
    }
    CASE("vectorised loop") {
        fill_and_meet(x, LARGE);
        int count = LARGE / 4 + (broken && me == 2);
        for (int i = 0; i < count; i++) y[me * (LARGE / 4) + i] = 2 * x[i]; /* fault: 0x900c0000 */
        all_meet();
        fp_reduce_s(y, z, sum_of(LARGE), 15);
        EXPECT(*z == 2 * LARGE);
    }
    CASE("copy to private memory") {
        if (me == 1) fill(x, N);
        if (!broken) all_meet();
        memcpy(own, x, 4 * N); /* fault: core 1 writes */
    }
    CASE("saved too early") {
        if (me == 1) fill(x, N);
        if (!broken) all_meet();
        if (me == 0) EXPECT(fwrite(x, 4, N, tmpfile()) == N); /* fault: core 1 writes */
    }
}

static void atomics(char **argv, int broken) {
    CASE("volatile flag") {
        if (me == 0) *flag = 0;
        all_meet();
        if (me == 0) fill(x, N), __sync_synchronize();
        if (me == 0 && broken) *(volatile int *)flag = 1; /* fault: a race */
        if (me == 0 && !broken) __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
        while (!(broken ? *(volatile int *)flag : __atomic_load_n(flag, __ATOMIC_ACQUIRE))) continue;
        fp_reduce_s(x, y, sum_of(N), 15); /* fault: src_data */
    }
    CASE("flag raised too early") {
        if (me == 0 && broken) __atomic_store_n(flag, 1, __ATOMIC_SEQ_CST);
        if (me == 0) *x = 3; /* fault: a race */
        if (me == 0 && !broken) __atomic_store_n(flag, 1, __ATOMIC_SEQ_CST);
        while (!__atomic_load_n(flag, __ATOMIC_SEQ_CST)) continue;
        EXPECT(*x == 3);
    }
    CASE("relaxed flag") {
        if (me == 0) *x = 3;
        if (me == 0) __atomic_thread_fence(__ATOMIC_RELEASE), __atomic_store_n(flag, 1, __ATOMIC_RELAXED);
        while (!__atomic_load_n(flag, __ATOMIC_RELAXED)) continue;
        if (!broken) __atomic_thread_fence(__ATOMIC_ACQUIRE);
        EXPECT(*x == 3); /* fault: a race */
    }
    CASE("spin lock") {
        fill_and_meet(y, 1);
        int *lock = flag + (broken ? me / 2 : 0);
        for (int i = 0; i < 500; i++) {
            while (__sync_lock_test_and_set(lock, 1)) continue;
            *y += 1; /* fault: a race */
            __sync_lock_release(lock);
        }
        all_meet();
        EXPECT(*y == 2001);
    }
    CASE("lock by compare and swap") {
        fill_and_meet(y, 1);
        while (!__sync_bool_compare_and_swap(flag, 0, 1)) continue;
        if (!broken) *y += 1;
        __atomic_store_n(flag, 0, __ATOMIC_RELEASE);
        if (broken) *y += 1; /* fault: a race */
    }
    CASE("plain counter") {
        if (me == 0) *flag = 0;
        all_meet();
        for (int i = 0; i < 1000; i++) broken ? (*flag)++ : __sync_fetch_and_add(flag, 1); /* fault: a race */
        all_meet();
        EXPECT(*flag == 4000);
    }
    CASE("counter read too early") {
        __atomic_fetch_add(flag, 1, __ATOMIC_RELAXED); /* fault: atomically writes */
        if (!broken) all_meet();
        if (me == 0) EXPECT(*flag == 4); /* fault: core 0 reads */
    }
    CASE("barrier made of a counter") {
        fill(x + me * SHARE, SHARE);
        if (!broken || me != 3) __sync_fetch_and_add(flag, 1);
        while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) < 4 - broken) continue;
        fp_reduce_s(x, y, sum_of(N), 15); /* fault: core 3 writes */
    }
    CASE("ring that is never full") {
        /* On a busy machine the consumer could start after the producer's last pause. This wait orders nothing. */
        if (me == 1) __atomic_store_n(flag + 2, 1, __ATOMIC_RELAXED);
        while (me == 0 && !__atomic_load_n(flag + 2, __ATOMIC_RELAXED)) continue;
        for (int i = 0; me == 0 && i < 20; i++) {
            while (!broken && i - __atomic_load_n(flag + 1, __ATOMIC_ACQUIRE) >= 4) continue;
            x[i % 4] = i; /* fault: a race */
            __atomic_store_n(flag, i + 1, __ATOMIC_RELEASE);
        }
        for (int i = 0; me == 1 && i < 20; i++) {
            while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) <= i) continue;
            EXPECT(x[i % 4] == i); /* fault: a race */
            __atomic_store_n(flag + 1, i + 1, __ATOMIC_RELEASE);
        }
    }
}

static void unwritten(char **argv, int broken) {
    float local[N];
    fill(local, N);
    CASE("count for a size") {
        if (broken) memcpy(x, local, N);
        else memcpy(x, local, sizeof local);
        fp_reduce_s(x, y, sum_of(N), 1); /* fault: 0x80000040 was never written */
    }
    CASE("last byte") {
        memset(x, 0, 4 * LARGE - broken);
        fp_reduce_s(x, y, sum_of(LARGE), 1); /* fault: 0x800fffff was never written */
    }
    CASE("hole in the middle") {
        for (int i = 0; i < N; i++)
            if (i != 20 || !broken) x[i] = 1;
        fp_reduce_s(x, y, sum_of(N), 1); /* fault: 0x80000050 was never written */
    }
    CASE("short fread") {
        EXPECT(fread(x, 4, N - broken, fopen("/dev/zero", "rb")));
        fp_reduce_s(x, y, sum_of(N), 1); /* fault: 0x800000fc was never written */
    }
    CASE("short file") {
        FILE *file = tmpfile();
        memset(local, 0, sizeof local);
        EXPECT(write(fileno(file), local, sizeof local - 2 * broken) > 0 && lseek(fileno(file), 0, SEEK_SET) == 0);
        EXPECT(read(fileno(file), x, sizeof local) > 0);
        fp_reduce_s(x, y, sum_of(N), 1); /* fault: 0x800000fe was never written */
    }
    CASE("scanned numbers") {
        EXPECT(sscanf(broken ? "0 a 0" : "0 a 0 0", "%f %*[a-z] %f %f", x, x + 1, x + 2) > 0);
        fp_reduce_s(x, y, sum_of(3), 1); /* fault: 0x80000008 was never written */
    }
    CASE("text") {
        strcpy((char *)x, "abc");
        sprintf((char *)(x + 1), "xy");
        EXPECT(((volatile char *)x)[6 + broken] == 0); /* fault: 0x80000007 was never written */
    }
    CASE("private input") {
        fill(own, N - broken);
        fp_reduce_p(own, own + N, x, y, sum_of(N), 1); /* fault: 0x100000fc was never written */
    }
    CASE("mode never set") {
        fill(x, N), pack_shared();
        if (!broken) shared->mode_ = Reduce_Mean;
        fp_reduce_s(x, y, shared, 1); /* fault: param->mode_ */
    }
    CASE("read past the output") {
        fill(x, N), fp_reduce_s(x, y, sum_of(N), 1);
        EXPECT(y[broken] == N); /* fault: 0x90000004 was never written */
    }
    CASE("half a number") {
        memset(flag, 0, broken ? 2 : 4);
        EXPECT(*(volatile int *)flag == 0); /* fault: 0xc100002 was never written */
    }
    CASE("gap copied on the chip") {
        fill(x, N / 2), memcpy(own, x, 4 * N);
        fp_reduce_p(own, own + N, y, z, sum_of(N / 2 + broken), 1); /* fault: had no value when it was copied */
    }
    CASE("gap copied to a variable") {
        fill(x, N / 2), memcpy(local, x, sizeof local);
        EXPECT(local[N / 2 - 1 + broken] == 1); /* fault: 0x80000080 had no value */
        memset(local, 0xA5, sizeof local);
        EXPECT(((volatile unsigned char *)local)[4 * N - 1] == 0xA5);
    }
    CASE("gap copied through a variable") {
        fill(x, N / 2), memcpy(local, x, sizeof local), memcpy(z, local, sizeof local);
        fp_reduce_s(z, y, sum_of(N / 2 + broken), 1); /* fault: 0xa0000080 had no value */
    }
    CASE("gap in a structure") {
        fill(x, N / 2);
        *(Row *)z = *(Row *)x;
        fp_reduce_s(z, y, sum_of(N / 2 + broken), 1); /* fault: 0xa0000080 had no value */
    }
    CASE("padding") {
        Padded *padded = (Padded *)x;
        Small *small = (Small *)y;
        Tiny *tiny = (Tiny *)z;
        padded->tag = small->tag = tiny->tag = 1, padded->value = small->value = tiny->value = 2;
        ((Bits *)flag)->high = 3;
        sys_bar(0, 1); /* The compiler must not see through the copies. */
        padded[1] = padded[0], small[1] = small[0], tiny[1] = tiny[0];
        sys_bar(0, 1);
        Padded copy = padded[1];
        EXPECT(copy.value + small[1].value + tiny[1].value + ((Bits *)flag)->high == 9);
        EXPECT(fwrite(padded, sizeof *padded, 2, tmpfile()) == 2);
        EXPECT(small[1 + broken].value == 2); /* fault: never written */
    }
    CASE("returned structure") {
        *(Row *)x = row_of_ones();
        fp_reduce_s(x + broken * LARGE, y, sum_of(N), 1); /* fault: never written */
    }
    CASE("saved past the end") {
        fill(x, N);
        EXPECT(fwrite(x, 4, N + broken, tmpfile())); /* fault: 0x80000100 was never written */
    }
    CASE("temporary on live data") {
        fill(own, N), fill(x, N);
        fp_reduce_p(own, own + N, x + N - broken, z, sum_of(N), 1); /* fault: last used as tmp_src_data */
        fp_reduce_s(x, y, sum_of(N), 1); /* fault: 0x800000fc */
    }
    CASE("intermediate read") {
        fill(x, N), fp_reduce_s(x, y, sum_through(z), 1);
        if (!broken) *z = 8;
        EXPECT(*z == 8); /* fault: last used as data_buffers_[0] */
    }
    CASE("temporary copied") {
        fill(own, N), fill(x, 2 * N);
        fp_reduce_p(own, own + N, x + N, z, sum_of(N), 1);
        memcpy(y, x, 4 * (N + 2 * broken)); /* fault: last used as tmp_src_data */
    }
    CASE("output on the parameter") {
        fill(x, N), pack_shared(), shared->mode_ = Reduce_Sum;
        fp_reduce_s(x, (float *)(broken ? &shared->mode_ : &shared->output_num_), shared, 1); /* fault: param->mode_ */
    }
    CASE("output on a table") {
        fill(x, N), pack_shared(), shared->mode_ = Reduce_Sum;
        fp_reduce_s(x, (float *)(shared + 1) + 2 - broken, shared, 1); /* fault: dst_data overlaps axis_sizes_ */
    }
    CASE("intermediate on the input") {
        fill(x, N), fp_reduce_s(x, y, sum_through(x + N - broken), 1); /* fault: src_data overlaps a working buffer */
    }
    CASE("exponents and whole parts") {
        volatile float number = 0.5f;
        EXPECT(modff(number, x) == 0.5f && frexpf(4 * number, flag) == 0.5f);
        sys_bar(0, 1); /* The compiler must read the results from memory. */
        EXPECT(*x == 0 && flag[broken] == 2); /* fault: 0xc100004 was never written */
    }
}

#ifdef __cplusplus
static void cpp(char **argv, int broken) {
    auto ones = std::make_shared<std::vector<float>>(N, 1.0f);
    CPP_CASE("std::copy") {
        std::copy(ones->begin(), ones->begin() + SHARE, x + me * SHARE); /* fault: a race */
        if (!broken) all_meet();
        EXPECT(std::accumulate(x, x + N, 0.0f) == N); /* fault: a race */
    }
    CPP_CASE("std::fill") {
        if (me == 0) std::fill_n((char *)x, 4 * N - broken, 0);
        all_meet();
        fp_reduce_s(x, y, sum_of(N), 15); /* fault: 0x800000ff was never written */
    }
    CPP_CASE("std::atomic") {
        auto *ready = (std::atomic<bool> *)flag;
        if (me == 0) *x = 3, ready->store(true, broken ? std::memory_order_relaxed : std::memory_order_release);
        while (!*ready) continue;
        EXPECT(*x == 3); /* fault: a race */
    }
    CPP_CASE("operator>>") {
        std::istringstream zeros("0 0 0");
        for (int i = 0; me == 0 && i < 3 - broken; i++) zeros >> x[i];
        all_meet();
        fp_reduce_s(x, y, sum_of(3), 15); /* fault: 0x80000008 was never written */
    }
    CPP_CASE("std::ifstream") {
        if (me == 0) std::ifstream("/dev/zero").read((char *)x, 4 * N - broken);
        all_meet();
        fp_reduce_s(x, y, sum_of(N), 15); /* fault: 0x800000ff was never written */
    }
}
#endif

int main(int argc, char **argv) {
    int broken = argc > 2 && !strcmp(argv[2], "broken");
    me = get_core_id();
    races(argv, broken);
    atomics(argv, broken);
#ifdef __cplusplus
    cpp(argv, broken);
#endif
    if (me == 0) unwritten(argv, broken);
    return wrong;
}
