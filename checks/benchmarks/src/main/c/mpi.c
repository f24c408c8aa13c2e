/* Open MPI on two ranks, with the operations of RankEnd.java. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "end.h"

static int rank;
static double *buckets, *gathered;

static void sum(long size) {
  MPI_Allreduce(source, target, size / sizeof(double), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void send_tagged(long size) {
  MPI_Send(source, size / sizeof(double), MPI_DOUBLE, 1 - rank, 1, MPI_COMM_WORLD);
}

static void receive_tagged(long size) {
  MPI_Status status;
  MPI_Recv(target, size / sizeof(double), MPI_DOUBLE, 1 - rank, 1, MPI_COMM_WORLD, &status);
}

static void exchange(long size) {
  MPI_Status status;
  int count = size / sizeof(double);
  MPI_Sendrecv(source, count, MPI_DOUBLE, 1 - rank, 1, target, count, MPI_DOUBLE, 1 - rank, 1,
               MPI_COMM_WORLD, &status);
}

static void swap_buckets(long size) {
  int counts[2];
  counts[1 - rank] = size / sizeof(double);
  counts[rank] = counts[1 - rank] / 2;
  int starts[] = {0, counts[0]};
  MPI_Alltoallv(buckets, counts, starts, MPI_DOUBLE, gathered, counts, starts, MPI_DOUBLE,
                MPI_COMM_WORLD);
}

static struct end chosen(const char *operation) {
  if (strcmp(operation, "TAGGED") == 0) {
    return (struct end){send_tagged, receive_tagged};
  }
  void (*each)(long) = strcmp(operation, "SEND_RECEIVE") == 0 ? exchange
                       : strcmp(operation, "ALL_TO_ALL") == 0 ? swap_buckets
                                                              : sum;
  return (struct end){each, each};
}

int main(int count, char **arguments) {
  int port;
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  client = rank == 0;
  target = number("BENCH_ONE_BUFFER") ? source : target;
  buckets = touched(2 * number("BENCH_SIZE"));
  gathered = touched(2 * number("BENCH_SIZE"));
  struct end end = chosen(text("BENCH_OPERATION"));
  /* Only rank 0 has standard input. It passes orders on by socket, since MPI spins as it waits. */
  int listener = rank == 0 ? listen_anywhere(&port) : 0;
  MPI_Bcast(&port, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (rank == 0) {
    end.follower = accept(listener, NULL, NULL);
    serve(end);
  }
  CHECK(dup2(connect_to(port), STDIN_FILENO) == STDIN_FILENO && freopen("/dev/null", "w", stdout));
  setenv("BENCH_PIN", text("BENCH_OTHER_CPU"), 1);
  serve(end);
}
