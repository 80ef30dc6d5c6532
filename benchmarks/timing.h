#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SIDE = 4096, ELEMENTS = SIDE * SIDE };
#define ROUND_SECONDS 0.3

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static void read_input(float *values, const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file || fread(values, sizeof *values, ELEMENTS, file) != ELEMENTS) exit(1);
    fclose(file);
}
