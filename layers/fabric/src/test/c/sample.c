/* Open MPI's results for the calls of OpenMpiTest. Each line is: name, rank, elements. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#define RANKS 5
#define N 24
#define WORLD MPI_COMM_WORLD

static int rank, in[N], out[N];

static void show(const char *name) {
  char line[1024];
  int at = sprintf(line, "= %s %d", name, rank);
  for (int i = 0; i < N; i++) {
    at += sprintf(line + at, " %d", out[i]);
  }
  printf("%s\n", line);
  fflush(stdout);
  memset(out, 0, sizeof out);
}

/* A pair is the function x -> a x + b modulo 101, and the lower ranks' is applied first. */
static void compose(void *lower, void *higher, int *count, MPI_Datatype *type) {
  int *left = lower, *right = higher;
  for (int i = 0; i < 2 * *count; i += 2) {
    right[i + 1] = (right[i] * left[i + 1] + right[i + 1]) % 101;
    right[i] = right[i] * left[i] % 101;
  }
}

static void uneven(void) {
  int counts[] = {3, 0, 5, 1, 2}, starts[] = {12, 0, 1, 20, 8}, sent[RANKS], got[RANKS];
  int places[] = {0, 4, 8, 12, 16};
  for (int peer = 0; peer < RANKS; peer++) {
    sent[peer] = (rank + 2 * peer) % 4;
    got[peer] = (peer + 2 * rank) % 4;
  }
  MPI_Gatherv(in, counts[rank], MPI_INT, out, counts, starts, MPI_INT, 3, WORLD);
  show("gatherv");
  MPI_Scatterv(in, counts, starts, MPI_INT, out, counts[rank], MPI_INT, 1, WORLD);
  show("scatterv");
  MPI_Allgatherv(in, counts[rank], MPI_INT, out, counts, starts, MPI_INT, WORLD);
  show("allgatherv");
  MPI_Alltoallv(in, sent, places, MPI_INT, out, got, places, MPI_INT, WORLD);
  show("alltoallv");
  MPI_Reduce_scatter(in, out, counts, MPI_INT, MPI_SUM, WORLD);
  show("reduce_scatter");
}

static void reductions(void) {
  MPI_Op ordered;
  MPI_Op_create(compose, 0, &ordered);
  MPI_Scan(in, out, N, MPI_INT, MPI_SUM, WORLD);
  show("scan");
  MPI_Exscan(in, out, N, MPI_INT, MPI_PROD, WORLD);
  show("exscan");
  MPI_Allreduce(in, out, N / 2, MPI_2INT, MPI_MINLOC, WORLD);
  show("minloc");
  MPI_Reduce(in, out, N / 2, MPI_2INT, MPI_MAXLOC, 2, WORLD);
  show("maxloc");
  MPI_Allreduce(in, out, N / 2, MPI_2INT, ordered, WORLD);
  show("ordered");
  MPI_Scan(in, out, N / 2, MPI_2INT, ordered, WORLD);
  show("ordered_scan");
}

static void messages(void) {
  int next = (rank + 1) % RANKS, previous = (rank + RANKS - 1) % RANKS;
  int wanted[] = {2, MPI_ANY_TAG, 0, MPI_ANY_TAG, 1, MPI_ANY_TAG};
  MPI_Request sends[6];
  MPI_Status status;
  for (int i = 0; i < 6; i++) {
    MPI_Isend(in + i, 1 + i % 2, MPI_INT, next, i % 3, WORLD, &sends[i]);
  }
  for (int i = 0; i < 6; i++) {
    MPI_Probe(MPI_ANY_SOURCE, wanted[i], WORLD, &status);
    MPI_Get_count(&status, MPI_INT, &out[4 * i + 2]);
    MPI_Recv(out + 4 * i, 2, MPI_INT, previous, wanted[i], WORLD, &status);
    out[4 * i + 3] = status.MPI_TAG;
  }
  MPI_Waitall(6, sends, MPI_STATUSES_IGNORE);
  show("matching");
  MPI_Barrier(WORLD);
  MPI_Sendrecv(in, N, MPI_INT, next ? next : MPI_PROC_NULL, 0, out, N, MPI_INT,
               rank ? previous : MPI_PROC_NULL, 0, WORLD, &status);
  show("sendrecv");
  MPI_Comm part;
  MPI_Comm_split(WORLD, rank % 2, rank < 2, &part);
  MPI_Allgather(&rank, 1, MPI_INT, out, 1, MPI_INT, part);
  show("split");
}

int main(int count, char **arguments) {
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(WORLD, &rank);
  for (int i = 0; i < N; i++) {
    in[i] = (rank * rank * 5 + i * (rank + 3) + i * i) % 7 + 1;
  }
  uneven();
  reductions();
  messages();
  return MPI_Finalize();
}
