/*
 * Makes two network namespaces, 192.0.2.1 and 192.0.2.2, and carries packets between them after
 * the microseconds that its argument gives. It does what netem would, on kernels without netem.
 * It prints the two namespaces' files, and runs until its standard input ends.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "end.h"

#define RING (32 << 20)
#define LARGEST (66 << 10)
#define BURST 16
/* TUN_F_USO4 and TUN_F_USO6, which older headers lack. */
#define UDP_OFFLOAD 0x60

struct packet {
  long due, size;
  char bytes[];
};

/* The packets that one device has sent, oldest first. The positions only grow. */
static struct side {
  int device, namespace;
  long head, tail;
  _Alignas(64) char ring[RING + LARGEST + 64];
} sides[2];

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* With offloads a run of segments crosses as one packet, as it does on loopback. */
static void open_side(struct side *side, int host) {
  CHECK(unshare(CLONE_NEWNET) == 0);
  side->namespace = open("/proc/self/ns/net", O_RDONLY);
  side->device = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
  struct ifreq request = {.ifr_name = "path", .ifr_flags = IFF_TUN | IFF_NO_PI | IFF_VNET_HDR};
  CHECK(ioctl(side->device, TUNSETIFF, &request) == 0);
  CHECK(ioctl(side->device, TUNSETOFFLOAD, TUN_F_CSUM | TUN_F_TSO4 | UDP_OFFLOAD) == 0);
  char command[256];
  sprintf(command,
          "ip link set lo up && ip address add 192.0.2.%d/24 dev path && "
          "ip link set path mtu 1500 txqueuelen 10000 up && "
          "echo 0 >/proc/sys/net/ipv4/tcp_slow_start_after_idle",
          host);
  CHECK(system(command) == 0);
}

static struct packet *at(struct side *side, long position) {
  return (struct packet *)(side->ring + position % RING);
}

/* A packet may run past the end of the ring, into the room that follows it. */
static long after(long position, const struct packet *packet) {
  long next = position + ((sizeof *packet + packet->size + 63) & -64);
  return next / RING > position / RING ? next - next % RING : next;
}

static bool has_room(struct side *side) { return side->tail - side->head < RING - 2 * LARGEST; }

/* Returns when the side's next packet is due. */
static long carry(struct side *from, struct side *to, long delay) {
  for (int i = 0; i < BURST && has_room(from); i++) {
    struct packet *packet = at(from, from->tail);
    if ((packet->size = read(from->device, packet->bytes, LARGEST)) <= 0) {
      break;
    }
    packet->due = now() + delay;
    from->tail = after(from->tail, packet);
  }
  for (int i = 0; from->head < from->tail; i++) {
    struct packet *packet = at(from, from->head);
    if (i == BURST || packet->due > now()) {
      return packet->due;
    }
    CHECK(write(to->device, packet->bytes, packet->size) == packet->size);
    from->head = after(from->head, packet);
  }
  return now() + 100000000;
}

int main(int count, char **arguments) {
  CHECK(count == 2);
  long delay = 1000 * atol(arguments[1]);
  open_side(&sides[0], 1);
  open_side(&sides[1], 2);
  /* Where that is allowed, a busy end cannot hold packets up. */
  sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1});
  printf("= /proc/%1$d/fd/%2$d /proc/%1$d/fd/%3$d\n", getpid(), sides[0].namespace,
         sides[1].namespace);
  struct pollfd inputs[] = {{sides[0].device}, {sides[1].device}, {STDIN_FILENO, POLLIN}};
  while (!inputs[2].revents) {
    long there = carry(&sides[0], &sides[1], delay), back = carry(&sides[1], &sides[0], delay);
    long wait = (there < back ? there : back) - now();
    for (int i = 0; i < 2; i++) {
      inputs[i].events = has_room(&sides[i]) ? POLLIN : 0;
    }
    ppoll(inputs, 3, &(struct timespec){0, wait < 0 ? 0 : wait}, NULL);
  }
}
