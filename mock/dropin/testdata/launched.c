/* A rank under a launcher. Its arguments are a file for the unique ids, a scenario, and "wrong" to make rank 1 commit its mistake.
 * With WITH_MPI it calls MPI_Init, and so has MPI's own threads. Ranks 0 and 1 play the scenario. Any other polls until it is over. */
#include <nccl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
#ifdef WITH_MPI
/* These are the same in Open MPI and MPICH, whose libraries can be installed without their headers. */
enum { MPI_THREAD_FUNNELED = 1 };
int MPI_Init_thread(int *argc, char ***argv, int required, int *provided);
int MPI_Finalize(void);
#endif

/* The tests look at the program every 5 ms, so a wrong proof has many chances in a delay. */
enum { COUNT = 4, DELAY_MS = 200 };

#define CHECK(call) do { if ((call) != 0) { printf("%s failed\n", #call); fflush(stdout); _exit(9); } } while (0)

static int rank, size;
static bool odd;
static struct { ncclUniqueId all, first, second, third; } ids;
static ncclComm_t all, first, second;
static cudaStream_t stream;
static int *buffer;
static sem_t woken;

static int variable(const char *const *names) {
    while (getenv(*names) == NULL) names++;
    return atoi(getenv(*names));
}

static void share_ids(const char *path) {
    char draft[4096];
    FILE *file;
    if (rank == 0) {
        snprintf(draft, sizeof draft, "%s.draft", path);
        CHECK(ncclGetUniqueId(&ids.all) || ncclGetUniqueId(&ids.first) || ncclGetUniqueId(&ids.second) || ncclGetUniqueId(&ids.third));
        CHECK((file = fopen(draft, "w")) == NULL || fwrite(&ids, sizeof ids, 1, file) != 1 || fclose(file) || rename(draft, path));
    }
    while ((file = fopen(path, "r")) == NULL) usleep(1000);
    CHECK(fread(&ids, sizeof ids, 1, file) != 1 || fclose(file));
}

static void reduce(ncclComm_t comm, cudaStream_t on) { CHECK(ncclAllReduce(buffer, buffer, COUNT, ncclInt, ncclSum, comm, on)); }
static void wait_for(cudaStream_t on) { CHECK(cudaStreamSynchronize(on)); }

static void *syncs(void *unused) {
    CHECK(cudaSetDevice(rank));
    reduce(odd ? second : first, stream);
    wait_for(stream);
    reduce(odd ? first : second, stream);
    wait_for(stream);
    return unused;
}

static void *idle(void *unused) {
    while (sem_wait(&woken) != 0) continue;
    return unused;
}

/* The rank's own thread only joins the one that makes the calls, and a third waits for work that never comes. */
static void on_threads(void) {
    pthread_t worker, pool;
    CHECK(pthread_create(&pool, NULL, idle, NULL) || pthread_create(&worker, NULL, syncs, NULL));
    CHECK(pthread_join(worker, NULL) || sem_post(&woken) || pthread_join(pool, NULL));
}

static void transfers(void) {
    CHECK(rank == 0 || odd ? ncclRecv(buffer, COUNT, ncclInt, 1 - rank, first, stream) : ncclSend(buffer, COUNT, ncclInt, 0, first, stream));
    wait_for(stream);
}

/* The odd rank waits for its peer to join a communicator, while that waits for its call. */
static void connects(void) {
    ncclComm_t third;
    if (odd) CHECK(ncclCommInitRank(&third, 2, ids.third, rank));
    reduce(first, stream);
    wait_for(stream);
    if (!odd) CHECK(ncclCommInitRank(&third, 2, ids.third, rank));
    CHECK(ncclCommDestroy(third));
}

static void nap(void) { usleep(DELAY_MS * 1000); }

static void compute(void) {
    struct timespec used = {0};
    while (used.tv_sec == 0 && used.tv_nsec < DELAY_MS * 1000000L / 4) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
}

static void wake(int signal) { (void)signal, sem_post(&woken); }

static void await_alarm(void) {
    struct itimerval once = {.it_value.tv_usec = DELAY_MS * 1000};
    signal(SIGALRM, wake);
    CHECK(setitimer(ITIMER_REAL, &once, NULL));
    idle(NULL);
    signal(SIGALRM, SIG_DFL);
}

static void *send_after(void *delay) {
    cudaStream_t own;
    CHECK(cudaSetDevice(rank) || cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking));
    ((void (*)(void))delay)();
    CHECK(ncclSend(buffer, COUNT, ncclInt, 0, first, own));
    wait_for(own);
    CHECK(cudaStreamDestroy(own));
    return NULL;
}

/* Rank 0 waits for a send that a second thread of rank 1 makes late. Rank 1's own thread has by then only joined that. */
static void helped(void (*delay)(void)) {
    pthread_t helper;
    if (rank == 0) return transfers();
    CHECK(pthread_create(&helper, NULL, send_after, (void *)delay) || pthread_join(helper, NULL));
}

static void *abort_later(void *unused) {
    nap();
    CHECK(ncclCommAbort(first) || ncclCommAbort(second));
    first = second = NULL;
    return unused;
}

/* The ranks do wait for each other, but the watchdog of each gets it out. */
static void watched(void) {
    pthread_t watchdog;
    ncclComm_t comm = rank == 0 ? first : second;
    (void)ncclAllReduce(buffer, buffer, COUNT, ncclInt, ncclSum, comm, stream);
    CHECK(pthread_create(&watchdog, NULL, abort_later, NULL));
    wait_for(stream);
    CHECK(pthread_join(watchdog, NULL));
}

/* Each of these looks like a deadlock for a while. */
static void twins(void) {
    if (rank == 1) nap();
    syncs(NULL);
    on_threads();
    transfers();
    connects();
    helped(nap);
    helped(compute);
    helped(await_alarm);
    watched();
}

static void play(const char *scenario) {
    if (rank == 1 && !odd) nap(); /* it has not joined yet */
    CHECK(ncclCommInitRank(&first, 2, ids.first, rank) || ncclCommInitRank(&second, 2, ids.second, rank));
    if (strcmp(scenario, "syncs") == 0) syncs(NULL);
    if (strcmp(scenario, "threads") == 0) on_threads();
    if (strcmp(scenario, "transfers") == 0) transfers();
    if (strcmp(scenario, "connects") == 0) connects();
    if (strcmp(scenario, "twins") == 0) twins();
    if (first != NULL) CHECK(ncclCommDestroy(first) || ncclCommDestroy(second));
}

int main(int argc, char **argv) {
#ifdef WITH_MPI
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
#endif
    rank = variable((const char *[]){"RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID"});
    size = variable((const char *[]){"WORLD_SIZE", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_NTASKS"});
    odd = rank == 1 && strcmp(argv[argc - 1], "wrong") == 0;
    CHECK(sem_init(&woken, 0, 0));
    share_ids(argv[1]);
    CHECK(cudaSetDevice(rank) || cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaMalloc((void **)&buffer, COUNT * sizeof(int)) || ncclCommInitRank(&all, size, ids.all, rank));
    if (rank < 2) play(argv[2]);
    reduce(all, stream);
    while (cudaStreamQuery(stream) == cudaErrorNotReady) usleep(1000);
    wait_for(stream);
    CHECK(ncclCommDestroy(all) || cudaFree(buffer) || cudaStreamDestroy(stream));
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    printf("rank %d is right\n", rank);
    return 0;
}
