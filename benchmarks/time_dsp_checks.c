/* For MT7004. Prints the name and the least seconds of each job, as core 0 sees them. See dsp_checks.py. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "reduce.h"

enum { ROUNDS = 5, LARGE = 1 << 24, MANY = 1 << 22, LOCKS = 10000, CALLS = 200 };

static float *const x = (float *)0x80000000, *const y = (float *)0x90000000, *const z = (float *)0xA0000000;
static int *const lock = (int *)0x0C000000;
static int me;

static void sum(float *data, int count) {
    int one = 1;
    ReduceParameter param = {NULL, &one, &one, &count, count, 1, Reduce_Sum, 1};
    fp_reduce_s(data, z, &param, 0xF);
}

static void set_all(void) { memset(x + me * (LARGE / 4), 0, LARGE / 4 * sizeof *x); }

static void scale_each(void) {
    for (int i = me * (MANY / 4); i < (me + 1) * (MANY / 4); i++) y[i] = 2 * x[i];
}

static void reduce_large(void) { sum(x, LARGE); }

static void reduce_often(void) {
    for (int i = 0; i < CALLS; i++) sum(x, 64);
}

static void count_under_lock(void) {
    for (int i = 0; i < LOCKS; i++) {
        while (__sync_lock_test_and_set(lock, 1)) continue;
        *y += 1;
        __sync_lock_release(lock);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static void measure(const char *name, void (*job)(void)) {
    double best = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        sys_bar(0, 4);
        double start = now();
        sys_bar(0, 4);
        job();
        sys_bar(0, 4);
        double taken = now() - start;
        if (taken < best) best = taken;
    }
    if (me == 0) printf("%s\t%g\n", name, best);
}

int main(void) {
    me = get_core_id();
    measure("`memset` of 64 MiB", set_all);
    measure("`y[i] = 2 * x[i]` for 4 Mi floats", scale_each);
    measure("`fp_reduce_s` of 64 MiB", reduce_large);
    measure("200 calls of `fp_reduce_s` on 64 floats", reduce_often);
    measure("40,000 turns of a spin lock", count_under_lock);
    return 0;
}
