// An MPI program whose counts are known. Rank R stores to one address 1000 * (R + 1) times and
// makes 10 * (R + 1) system calls, in marked regions. Rank 0 prints the total of the stores.
// The rank that the argument names, if any, then fails with status 3.

#define _GNU_SOURCE
#include <forge_stat/forge_stat.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char** argv) {
  volatile long* watched = mmap((void*)0x10000000, 4096, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0);
  if (watched == MAP_FAILED) return 1;
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const long stores = 1000L * (rank + 1);
  forge_stat_region_begin("solve");
  for (long done = 0; done < stores; ++done) *watched = done;
  forge_stat_region_begin("system calls");
  for (long done = 0; done < stores / 100; ++done) getppid();
  forge_stat_region_end("system calls");
  forge_stat_region_end("solve");
  long total = 0;
  MPI_Reduce(&stores, &total, 1, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("%ld\n", total);
  MPI_Finalize();
  return argc > 1 && atoi(argv[1]) == rank ? 3 : 0;
}
