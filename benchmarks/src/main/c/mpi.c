/* Open MPI's allreduce of doubles on two ranks. A round trip is two of them. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "end.h"

static void sum(long size) {
  MPI_Allreduce(source, target, size / sizeof(double), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

int main(int count, char **arguments) {
  int rank, port;
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  /* Only rank 0 has standard input. It passes orders on by socket, since MPI spins as it waits. */
  int listener = rank == 0 ? listen_anywhere(&port) : 0;
  MPI_Bcast(&port, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (rank == 0) {
    serve((struct end){sum, sum, .follower = accept(listener, NULL, NULL)});
  }
  CHECK(dup2(connect_to(port), STDIN_FILENO) == STDIN_FILENO && freopen("/dev/null", "w", stdout));
  setenv("BENCH_PIN", text("BENCH_OTHER_CPU"), 1);
  serve((struct end){sum, sum});
}
