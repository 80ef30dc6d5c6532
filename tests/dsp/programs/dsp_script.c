/* For FT78NE. Each argument is a step, "action cores start stop value", which the cores in that mask take in order. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "reduce.h"

int main(int argc, char **argv) {
    int8_t *data = (int8_t *)0x80000000;
    int *flags = (int *)0x90000000;
    int core = get_core_id(), cores, start, stop, value, one = 1, wrong = 0;
    char action[16];
    for (int step = 1; step < argc; step++) {
        if (sscanf(argv[step], "%15s %d %d %d %d", action, &cores, &start, &stop, &value) != 5) return 9;
        if (!(cores >> core & 1)) continue;
        if (!strcmp(action, "memset")) memset(data + start, value, stop - start);
        if (!strcmp(action, "store"))
            for (int i = start; i < stop; i++) data[i] = (int8_t)value;
        if (!strcmp(action, "load")) {
            int8_t largest = 0;
            for (int i = start; i < stop; i++) largest = data[i] > largest ? data[i] : largest;
            wrong |= largest != value;
        }
        if (!strcmp(action, "reduce")) { /* The value is where the result goes. */
            int count = stop - start;
            ReduceParameter param = {NULL, &one, &one, &count, count, 1, Reduce_Max, 1};
            i8_reduce_s(data + start, data + value, &param, cores);
        }
        if (!strcmp(action, "barrier")) sys_bar(step, GetCoreNum(cores));
        if (!strcmp(action, "signal")) { /* The value is the core that the others wait for. */
            if (core == value) __atomic_store_n(flags + step, 1, __ATOMIC_RELEASE);
            else while (!__atomic_load_n(flags + step, __ATOMIC_ACQUIRE)) continue;
        }
        if (!strcmp(action, "sleep")) usleep(value);
    }
    return 8 * wrong;
}
