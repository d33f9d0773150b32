/* Makes calls that need no device, through the binding's own table, on the library named by its argument, and prints the results. */
#include "../calls.c"

#define SHOW(call) printf("=> %s: %d\n", #call, (int)(call))

static void *end_group(void *unused) {
    SHOW(call_ncclGroupEnd() /* on another thread */);
    return unused;
}

int main(int argc, char **argv) {
    const char *error = "usage: return_codes LIBRARY";
    void *library = argc == 2 ? ac_open(argv[1], &error) : NULL;
    if (library == NULL) {
        puts(error);
        return 1;
    }
    for (int slot = 0; slot < end_of_nccl; slot++) ac_slots[slot] = dlsym(library, ac_symbols[slot]);

    int number;
    ncclUniqueId id;
    ncclComm_t child = NULL;
    ncclResult_t state;
    pthread_t thread;
    SHOW(call_ncclGetVersion(&number));
    SHOW(call_ncclGetVersion(NULL));
    SHOW(call_ncclGetUniqueId(&id));
    SHOW(call_ncclGetUniqueId(NULL));
    SHOW(call_ncclGetErrorString(0) != NULL && call_ncclGetErrorString(99) != NULL && call_ncclGetLastError(NULL) != NULL);

    SHOW(call_ncclGroupEnd());
    SHOW(call_ncclGroupStart());
    SHOW(call_ncclGroupStart());
    pthread_create(&thread, NULL, end_group, NULL);
    pthread_join(thread, NULL);
    SHOW(call_ncclGroupEnd());
    SHOW(call_ncclGroupEnd());
    SHOW(call_ncclGroupEnd());

    for (int kind = AC_ALL_REDUCE; kind <= AC_RECV; kind++) {
        if (kind == AC_ALL_TO_ALL || kind == AC_GATHER || kind == AC_SCATTER) continue; /* not in every release */
        SHOW(ac_collective(kind, 0, 0, 1, 0, 0, 0, NULL, NULL));
        SHOW(call_ncclGroupStart());
        SHOW(call_ncclGroupStart());
        SHOW(ac_collective(kind, 0, 0, 0, 0, 0, 0, NULL, NULL));
        SHOW(call_ncclGroupEnd());
        SHOW(call_ncclGroupEnd());
    }
    SHOW(call_ncclGroupStart());
    SHOW(call_ncclGroupEnd() /* the failure is over */);

    SHOW(call_ncclCommCount(NULL, &number));
    SHOW(call_ncclCommUserRank(NULL, &number));
    SHOW(call_ncclCommGetAsyncError(NULL, &state));
    SHOW(call_ncclCommDestroy(NULL));
    SHOW(call_ncclCommAbort(NULL));
    SHOW(call_ncclCommFinalize(NULL));
    SHOW(call_ncclCommInitRank(&child, 1, id, 0) /* with no GPU visible */);
    return 0;
}
