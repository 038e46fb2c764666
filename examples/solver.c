// A program that marks its phases. Whoever runs it chooses the events:
//   cc -O2 solver.c -o solver $(pkg-config --cflags --libs forge_stat_c)
//   forge-stat --regions -e '<user_time,cycles,instructions>' -- ./solver

#include <forge_stat/forge_stat.h>
#include <stdio.h>

#define SIZE (1 << 20)
#define SWEEPS 20

static double grid[SIZE];

static void sweep(void) {
  for (int i = 1; i < SIZE - 1; ++i) grid[i] = (grid[i - 1] + grid[i + 1]) / 2;
}

static double norm(void) {
  double sum = 0;
  for (int i = 0; i < SIZE; ++i) sum += grid[i];
  return sum;
}

int main(void) {
  forge_stat_region_begin("set up");
  for (int i = 0; i < SIZE; ++i) grid[i] = i % 7;
  forge_stat_region_end("set up");

  double sum = 0;
  forge_stat_region_begin("solve");
  for (int round = 0; round < SWEEPS; ++round) {
    forge_stat_region_begin("sweep");
    sweep();
    forge_stat_region_end("sweep");

    forge_stat_region_begin("norm");
    sum = norm();
    forge_stat_region_end("norm");
  }
  forge_stat_region_end("solve");

  printf("%.0f\n", sum);
  return 0;
}
