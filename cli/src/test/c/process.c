/* What a program keeps although there is a JVM in it. Each case needs a process of its own. */
#include "cases.h"

#include <dirent.h>
#include <dlfcn.h>
#include <locale.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

static sigjmp_buf back;
static volatile sig_atomic_t seen;
static volatile int stop;

static void jump_back(int number) { siglongjmp(back, number); }
static void note(int number) { seen = number; }

static int status_of(pid_t child) {
  int status;
  EQUAL(waitpid(child, &status, 0), child);
  return status;
}

static void *make_garbage(void *context) {
  struct ibv_port_attr port;
  while (!stop) OK(ibv_query_port(context, 1, &port));
  return NULL;
}

/* A collection stops compiled code through a fault, which must go to the JVM. */
static void exchange_through_collections(void) {
  pthread_t thread;
  stop = 0;
  OK(pthread_create(&thread, NULL, make_garbage, client.context));
  for (int i = 0; i < 200000; i++) exchange();
  stop = 1;
  OK(pthread_join(thread, NULL));
}

static void fault(void) {
  if (!sigsetjmp(back, 1)) {
    *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
    TRUE(0);
  }
}

CASE(handlers_from_before_and_after_the_first_call_are_kept) {
  const int numbers[] = {SIGSEGV, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ, SIGBUS, SIGFPE};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) signal(numbers[i], i ? note : jump_back);
  connect_ends();
  fault();
  for (size_t i = 1; i < sizeof numbers / sizeof *numbers; i++) {
    OK(raise(numbers[i]));
    EQUAL(seen, numbers[i]);
  }
  if (vfork() == 0) _exit(signal(SIGSEGV, SIG_DFL) != jump_back);
  TRUE(signal(SIGSEGV, SIG_DFL) == jump_back);
  exchange_through_collections();
  OK(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = jump_back}, NULL));
  fault();
}

CASE(blocked_signals_wait_for_the_program) {
  sigset_t all;
  int number;
  connect_ends();
  sigfillset(&all);
  OK(pthread_sigmask(SIG_BLOCK, &all, NULL));
  exchange_through_collections();
  for (const int *sent = (const int[]){SIGTERM, SIGUSR2, SIGALRM, 0}; *sent; sent++) {
    OK(kill(getpid(), *sent));
    OK(sigwait(&all, &number));
    EQUAL(number, *sent);
  }
}

CASE(a_crash_and_a_broken_pipe_end_the_program_as_usual) {
  for (const int *number = (const int[]){SIGSEGV, SIGPIPE, 0}; *number; number++) {
    pid_t child = fork();
    if (child == 0) {
      int ends[2];
      signal(*number, SIG_DFL);
      open_first_device();
      if (*number == SIGSEGV) fault();
      OK(pipe(ends) || close(ends[0]));
      _exit(write(ends[1], "", 1));
    }
    EQUAL(status_of(child) & 0x7F, *number);
  }
}

static void *await_event(void *channel) {
  struct rdma_cm_event *event;
  return (void *)(long)rdma_get_cm_event(channel, &event);
}

static void *exchange_for_ever(void *unused) {
  for (;; pthread_testcancel()) exchange();
  return unused;
}

CASE(a_wait_ends_on_a_signal_and_threads_can_be_cancelled) {
  struct ibv_async_event event;
  pthread_t thread;
  void *result;
  connect_ends();
  OK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = note}, NULL));
  OK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL));
  FAILS(ibv_get_async_event(client.context, &event), -1, EINTR);
  OK(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL));
  for (int i = 0; i < 20; i++) {
    OK(pthread_create(&thread, NULL, i % 2 ? await_event : exchange_for_ever, client.events));
    usleep(10000);
    OK(pthread_cancel(thread) || pthread_join(thread, &result));
    TRUE(result == PTHREAD_CANCELED);
  }
  exchange();
  close_ends();
}

static void poll_in_handler(int number) {
  struct ibv_wc done;
  if (ibv_poll_cq(client.cq, 1, &done) == -EDEADLK) seen = number;
}

CASE(a_handler_that_interrupts_a_call_cannot_make_another) {
  struct ibv_wc done;
  connect_ends();
  signal(SIGALRM, poll_in_handler);
  OK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL));
  while (!seen) OK(ibv_poll_cq(client.cq, 1, &done));
  signal(SIGALRM, SIG_IGN);
  exchange();
}

static void *write_for_ever(void *unused) {
  for (struct ibv_wc done;; stop = 1) {
    int refused = post(&client, request(&client, 1, IBV_WR_RDMA_WRITE, NULL));
    int found = ibv_poll_cq(client.cq, 1, &done);
    if ((refused && refused != ENOMEM) || found < 0 || (found && done.status)) _exit(1);
  }
  return unused;
}

CASE(threads_that_outlive_main_see_no_failure) {
  pthread_t thread;
  connect_ends();
  OK(pthread_create(&thread, NULL, write_for_ever, NULL));
  while (!stop) sched_yield();
}

static void *add_often(void *first) {
  for (long i = 0; i < 2000; i++) {
    struct ibv_sge word = buffer(&client, 8 * (long)first, 8);
    struct ibv_send_wr add = request(&client, 1, IBV_WR_ATOMIC_FETCH_AND_ADD, &word);
    add.wr.atomic.compare_add = 1;
    OK(post(&client, add));
    completion(client.cq, 1, IBV_WC_SUCCESS);
  }
  return NULL;
}

static __attribute__((noinline)) void register_deep_in_the_stack(void) {
  volatile char deep[6 << 20];
  for (long at = sizeof deep - 1; at >= 0; at -= 4096) deep[at] = 1;
  OK(ibv_dereg_mr(MADE(ibv_reg_mr(client.pd, (void *)deep, sizeof deep, IBV_ACCESS_LOCAL_WRITE))));
}

CASE(any_thread_may_call_with_a_small_stack_or_deep_in_a_large_one) {
  pthread_attr_t small;
  pthread_t threads[4];
  connect_ends();
  register_deep_in_the_stack();
  OK(pthread_attr_init(&small) || pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN));
  for (long i = 0; i < 4; i++) OK(pthread_create(&threads[i], &small, add_often, (void *)i));
  for (int i = 0; i < 4; i++) OK(pthread_join(threads[i], NULL));
  EQUAL(*(long *)server.memory, 8000);
}

CASE(a_child_works_if_forked_before_the_first_call_and_is_refused_after) {
  OK(ibv_fork_init());
  pid_t child = fork();
  connect_ends();
  exchange();
  if (child == 0) exit(0);
  OK(status_of(child));
  if ((child = fork()) == 0) {
    struct ibv_send_wr send = request(&client, 9, IBV_WR_SEND, NULL), *bad = NULL;
    struct ibv_wc done;
    FAILS(ibv_get_device_list(NULL), 0, EPERM);
    EQUAL(ibv_post_send(client.qp, &send, &bad), EPERM);
    TRUE(bad == &send && ibv_poll_cq(client.cq, 1, &done) < 0);
    exit(0);
  }
  OK(status_of(child));
  exchange();
}

static int threads(void) {
  int count = 0;
  for (DIR *tasks = opendir("/proc/self/task"); readdir(tasks);) count++;
  return count - 2;
}

CASE(nothing_starts_before_the_first_call_and_the_locale_stays) {
  OK(setenv("LC_ALL", "C.UTF-8", 1) || ibv_fork_init());
  EQUAL(threads(), 1);
  open_first_device();
  TRUE(threads() > 1);
  OK(strcmp(setlocale(LC_ALL, NULL), "C"));
}

CASE(loading_the_libraries_by_name_gives_ours) {
  for (const char **name = (const char *[]){"libibverbs.so.1", "/nowhere/libibverbs.so", NULL}; *name; name++) {
    void *library = MADE(dlopen(*name, RTLD_NOW));
    struct ibv_device **(*list)(int *) = MADE(dlvsym(library, "ibv_get_device_list", "IBVERBS_1.1"));
    TRUE(MADE(list(NULL))[0]);
    OK(dlclose(library));
  }
  struct ibv_context **(*contexts)(int *) = MADE(dlsym(MADE(dlopen("librdmacm.so.1", RTLD_NOW)), "rdma_get_devices"));
  TRUE(MADE(contexts(NULL))[0]);
  /* Found only through this program's own search path. */
  MADE(dlopen("libbeside.so", RTLD_NOW));
}

/* Connects this process, as the server, to a child. Returns as fork does. */
static pid_t fork_and_connect(void) {
  int port[2], number;
  OK(pipe(port));
  pid_t child = fork();
  struct end *own = child ? &server : &client;
  own->events = MADE(rdma_create_event_channel());
  if (child) {
    number = port_of(listen_on(server.events, RDMA_PS_TCP));
    EQUAL(write(port[1], &number, sizeof number), sizeof number);
    server.id = next_event(server.events, RDMA_CM_EVENT_CONNECT_REQUEST)->id;
  } else {
    EQUAL(read(port[0], &number, sizeof number), sizeof number);
    client.id = resolve(client.events, RDMA_PS_TCP, number);
  }
  equip(own);
  OK(child ? rdma_accept(server.id, NULL) : rdma_connect(client.id, NULL));
  skip_event(own->events, RDMA_CM_EVENT_ESTABLISHED);
  return child;
}

CASE(what_has_completed_arrives_although_the_sender_exits_at_once) {
  static char data[64 << 10];
  pid_t child = fork_and_connect();
  struct end *own = child ? &server : &client;
  struct ibv_mr *mr = MADE(ibv_reg_mr(own->pd, data, sizeof data, IBV_ACCESS_LOCAL_WRITE));
  /* The receiver stands still until well after the sender has reached its end. */
  char pause_parent[100];
  snprintf(pause_parent, sizeof pause_parent, "kill -STOP %1$d; (sleep 0.5; kill -CONT %1$d) &", getppid());
  if (!child) OK(system(pause_parent));
  for (int i = 0; i < DEPTH; i++) {
    OK(child ? rdma_post_recv(own->id, NULL, data, sizeof data, mr)
             : rdma_post_send(own->id, NULL, data, sizeof data, mr, IBV_SEND_SIGNALED));
    completion(own->cq, 0, IBV_WC_SUCCESS);
  }
  if (!child) exit(0);
  skip_event(server.events, RDMA_CM_EVENT_DISCONNECTED);
  OK(status_of(child));
}

CASE(a_killed_peer_fails_requests_and_raises_no_signal) {
  struct ibv_wc done = {0};
  signal(SIGPIPE, SIG_DFL);
  pid_t child = fork_and_connect();
  if (!child) pause();
  OK(kill(child, SIGKILL));
  status_of(child);
  while (!done.status) {
    rdma_post_send(server.id, NULL, server.memory, 8, server.mr, IBV_SEND_SIGNALED);
    TRUE(ibv_poll_cq(server.cq, 1, &done) >= 0);
  }
}
