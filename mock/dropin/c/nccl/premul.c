#include "premul.h"

#include <pthread.h>
#include <stdlib.h>

/* An op's value has its place in the table in the low bits. Above those it has a generation from 1, which tells it from the
 * built-in ops and from the last ops in the same place. */
#define PLACE_BITS 22
#define MAX_PLACES (1 << PLACE_BITS)
#define MAX_GENERATION (INT_MAX >> PLACE_BITS)
#define NO_PLACE (-1)

struct premul {
    int generation;
    bool is_live;
    /* Where it was created, or else destroyed. */
    site where;
    const struct ncclComm *comm;
    ncclDataType_t type;
    struct scalar scalar;
    int next_free;
};

static struct {
    pthread_mutex_t lock;
    struct premul *ops;
    int count, room, first_free;
} table = {.lock = PTHREAD_MUTEX_INITIALIZER, .first_free = NO_PLACE};

static void lock_table(void) { pthread_mutex_lock(&table.lock); }
static void unlock_table(void) { pthread_mutex_unlock(&table.lock); }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock_table, unlock_table, unlock_table); }

size_t size_of_type(int64_t type) {
    static const unsigned char sizes[ncclNumTypes] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
    return type >= 0 && type < ncclNumTypes ? sizes[type] : 0;
}

/* The table must be locked. Returns NO_PLACE if it is full. */
static int take_place(void) {
    int place = table.first_free;
    if (place != NO_PLACE) {
        table.first_free = table.ops[place].next_free;
        return place;
    }
    if (table.count == MAX_PLACES) return NO_PLACE;
    if (table.count == table.room) {
        table.room = 2 * table.room + 1;
        table.ops = realloc(table.ops, (size_t)table.room * sizeof *table.ops);
        if (table.ops == NULL) abort();
    }
    table.ops[table.count] = (struct premul){0};
    return table.count++;
}

static bool add(struct premul op, ncclRedOp_t *value) {
    lock_table();
    int place = take_place();
    if (place != NO_PLACE) {
        op.generation = table.ops[place].generation % MAX_GENERATION + 1;
        table.ops[place] = op;
        *value = (ncclRedOp_t)(op.generation << PLACE_BITS | place);
    }
    unlock_table();
    return place != NO_PLACE;
}

/* Copies the op to *found. Returns whether it is a live one of the communicator's, and reports it otherwise. */
static bool find(int value, const struct ncclComm *comm, struct premul *found, const char *function, site where) {
    int place = value & (MAX_PLACES - 1);
    lock_table();
    *found = value >= MAX_PLACES && place < table.count ? table.ops[place] : (struct premul){0};
    unlock_table();
    if (found->generation == 0) acmock_refuse(where, "%s: there is no reduction op %d", function, value);
    else if (found->generation != value >> PLACE_BITS) acmock_report(where, "%s: the reduction op was already destroyed", function);
    else if (!found->is_live) acmock_refuse(where, "%s: the reduction op was already destroyed at %s", function, found->where);
    else if (found->comm != comm) acmock_refuse(where, "%s: the reduction op was created for another communicator at %s", function, found->where);
    else return true;
    return false;
}

bool premul_resolve(const char *function, const struct ncclComm *comm, struct call *call) {
    struct premul op;
    if (!find((int)call->op, comm, &op, function, call->site)) return false;
    if (op.type != call->dtype && call->count != 0) {
        acmock_refuse(call->site, "%s: the reduction op was created for another data type at %s", function, op.where);
        return false;
    }
    call->op = ncclSum;
    call->scalar = op.scalar;
    return true;
}

/* Returns whether the scalar is where the residence says, and reports it otherwise. The hub checks one in memory at each call. */
static bool read_scalar(struct scalar *scalar, const void *pointer, size_t size, ncclScalarResidence_t residence, site where) {
    if (residence != ncclScalarHostImmediate) {
        *scalar = (struct scalar){.kind = SCALAR_IN_MEMORY, .memory = acmock_locate(pointer)};
        return true;
    }
    if (acmock_location(pointer) >= 0) {
        acmock_report(where, "ncclRedOpCreatePreMulSum: the scalar is in device memory, and the residence is ncclScalarHostImmediate");
        return false;
    }
    *scalar = (struct scalar){.kind = SCALAR_IMMEDIATE};
    memcpy(&scalar->bits, pointer, size);
    return true;
}

ncclResult_t ncclRedOpCreatePreMulSum(ncclRedOp_t *value, void *scalar, ncclDataType_t type, ncclScalarResidence_t residence, ncclComm_t comm) {
    site where = CALLER;
    ncclResult_t result = comm_check_ready(comm, __func__, where);
    if (result != ncclSuccess) return result;
    if (size_of_type((int)type) == 0) {
        acmock_report(where, "%s: there is no data type %d", __func__, (int)type);
        return ncclInternalError;
    }
    if (value == NULL || scalar == NULL) {
        acmock_report(where, "%s: the %s is NULL", __func__, value == NULL ? "pointer for the op" : "scalar");
        return ncclInvalidArgument;
    }
    struct premul op = {.is_live = true, .where = where, .comm = comm, .type = type};
    if (!read_scalar(&op.scalar, scalar, size_of_type(type), residence, where)) return ncclInvalidArgument;
    if (add(op, value)) return ncclSuccess;
    acmock_unsupported(where, "so many reduction ops at once", "destroy each with ncclRedOpDestroy");
    return ncclSystemError;
}

ncclResult_t ncclRedOpDestroy(ncclRedOp_t value, ncclComm_t comm) {
    site where = CALLER;
    if ((int)value >= 0 && (int)value < ncclNumOps) {
        acmock_refuse(where, "%s: the reduction op is one of NCCL's own", __func__);
        return ncclInvalidArgument;
    }
    struct premul op;
    if (!comm_is_valid(comm, __func__, where) || !find((int)value, comm, &op, __func__, where)) return ncclInvalidArgument;
    int place = (int)value & (MAX_PLACES - 1);
    lock_table();
    if (table.ops[place].is_live) {
        table.ops[place] = (struct premul){.generation = op.generation, .where = where, .next_free = table.first_free};
        table.first_free = place;
    }
    unlock_table();
    return ncclSuccess;
}
