/* Arguments: a file of floats, and an axis. See c_calls.py. */
#include "timing.h"

int main(int argc, char **argv) {
    float *input = (float *)0x80000000, *output = (float *)0x90000000;
    ReduceParameter *param = (ReduceParameter *)0x0C000000;
    int *sizes = (int *)(param + 1), by_rows = atoi(argv[argc - 1]);
    volatile int *finished = sizes + 3;
    if (get_core_id() != 0) {
        for (sys_bar(0, 4); !*finished; sys_bar(0, 4)) fp_reduce_s(input, output, param, 0xF);
        return 0;
    }
    *finished = 0;
    read_input(input, argv[1]);
    sizes[0] = by_rows ? SIDE : 1, sizes[1] = by_rows ? 1 : SIDE, sizes[2] = SIDE;
    *param = (ReduceParameter){NULL, sizes, sizes + 1, sizes + 2, ELEMENTS, 1, Reduce_Sum, SIDE};
    while (getchar() != EOF) {
        double best = 1e9;
        for (double deadline = now() + ROUND_SECONDS; now() < deadline;) {
            sys_bar(0, 4);
            double start = now();
            fp_reduce_s(input, output, param, 0xF);
            double taken = now() - start;
            best = taken < best ? taken : best;
        }
        printf("%g\n", best);
    }
    *finished = 1;
    sys_bar(0, 4);
    return 0;
}
