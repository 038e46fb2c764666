// A program that marks its phases. Whoever runs it chooses the events:
//   cc -O2 solver.c -o solver $(pkg-config --cflags --libs forge_stat_c)
//   forge-stat --regions -e '<user_time,cycles,instructions>' -- ./solver

#include <forge_stat/forge_stat.h>
#include <stdio.h>

enum { kSize = 1 << 20, kSweeps = 20 };

static double grid[kSize];

static void sweep(void) {
  for (int i = 1; i < kSize - 1; ++i) grid[i] = (grid[i - 1] + grid[i + 1]) / 2;
}

static double total(void) {
  double sum = 0;
  for (int i = 0; i < kSize; ++i) sum += grid[i];
  return sum;
}

int main(void) {
  forge_stat_region_begin("set up");
  for (int i = 0; i < kSize; ++i) grid[i] = i % 7;
  forge_stat_region_end("set up");

  double sum = 0;
  forge_stat_region_begin("solve");
  for (int round = 0; round < kSweeps; ++round) {
    forge_stat_region_begin("sweep");
    sweep();
    forge_stat_region_end("sweep");

    forge_stat_region_begin("total");
    sum = total();
    forge_stat_region_end("total");
  }
  forge_stat_region_end("solve");

  printf("%.0f\n", sum);
  return 0;
}
