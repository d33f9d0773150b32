/* What the parts of the replayer share. main.c says what it does. */
#ifndef ALLCHECK_REPLAY_H
#define ALLCHECK_REPLAY_H

#include <nccl.h>
#include <stdbool.h>
#include <stddef.h>

enum { COMMS = 3, MAX_LINES = 1024, ABSENT = -1 };
/* Each line has a send and a recv buffer of its own, so that the calls of a group never overlap. */
enum { BUFFER_BYTES = 4096 };
/* How many ops, registrations, windows and buffers from ncclMemAlloc a script may hold. "slot=N" picks one, and "pool=N" such a buffer. */
enum { SLOTS = 2 };

/* line.c */

extern void *library;
extern int rank, ranks;
extern ncclComm_t comms[COMMS];
extern char *device_memory;
extern cudaStream_t stream;

/* The line that is being run, and what its query has stored. */
extern const char *line;
extern int line_number, answer;

__attribute__((noreturn)) void fail(const char *reason);
void *function(const char *name);
#define CALL(name) ((__typeof__(name) *)function(#name))

/* Reports whether the line calls that function. */
bool is(const char *name);
/* Returns the text after " KEY=", or NULL. */
const char *find(const char *key);
/* Reports whether the line has " KEY=WORD". */
bool has(const char *key, const char *word);
/* Returns N of " KEY=N", or the fallback if the line has no such key. N may be "rank", for one more than the rank. */
int number(const char *key, int fallback);
/* Returns the pointer, or NULL if the line has " KEY=null". */
void *unless_null(const char *key, void *pointer);
ncclComm_t comm(void);

/* An int in a config. */
struct field {
    const char *name;
    size_t offset;
};
/* Sets each of the fields for which the line has a key of the same name. The list ends with one that has no name. */
void set_fields(void *config, const struct field *fields);

/* Each of these makes the line's call if it is one of its own, and otherwise returns ABSENT. */
int call_about_comms(void);
int call_about_memory(void);
int call_about_data(void);
int call_of_queries(void);

/* comms.c */

/* The ids that all ranks see. */
extern ncclUniqueId *shared_ids;
enum { SHARED_IDS = 4 };
/* Makes new ones, if the line is an init. */
void make_ids(void);

/* memory.c */

/* Returns the line's send buffer (index 0) or recv buffer (index 1), unless the key's word asks for another. */
void *buffer(const char *key, int index);
ncclWindow_t window(void);

/* queries.c. Each gives a fallback if the communicator cannot be used. The line's own call then fails too. */

int own_rank(void);
int comm_size(void);

#endif
