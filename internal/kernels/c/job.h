/* A job: all that one launch of a kernel is told, and all that it answers. job.go writes it.
 *
 * It starts with a struct job, and is aligned to 16 bytes. Each field whose name ends in _at is an offset from that start. */
#ifndef ALLCHECK_KERNELS_JOB_H
#define ALLCHECK_KERNELS_JOB_H

typedef unsigned char u8;
typedef unsigned int u32;
typedef unsigned long long u64;

enum {
    /* What a thread loads or stores at once. The buffer is aligned to this. */
    VECTOR_BYTES = 16,
    /* An item is what a warp takes at a time: the part of one piece between two multiples of this. */
    ITEM_BYTES = 16 << 10,
    /* No segment is shorter. */
    MIN_SEGMENT_BYTES = 256,
    BLOCK_THREADS = 256,
    WARP_THREADS = 32,
    BLOCK_WARPS = BLOCK_THREADS / WARP_THREADS,
    /* So many blocks fit a multiprocessor of any generation at once. */
    RESIDENT_BLOCKS = 3,
};

struct job {
    /* A check adds to the counts, and lowers the offset in the buffer of the first wrong element. */
    u64 checked_bytes, wrong_elements, first_wrong;
    /* The pieces are in the buffer's order, and none is empty. */
    u32 pieces, items, pieces_at;
    /* The tables start and end with two vectors of slack, which a kernel may read. Each is aligned to a vector. */
    u32 tables_at;
    u32 size, unused;
    /* The sums of the digests follow, as u64. */
};

/* A piece is a range of the buffer, and what that holds: see Piece in piece.go. */
struct piece {
    u64 start, end;
    /* How many bytes of the segments come before start. */
    u64 position;
    u64 seed;
    /* The offset in the buffer from which the digest numbers its bytes. */
    u64 digest_origin;
    /* How many items the pieces before this one have. */
    u32 first_item;
    /* Both are offsets from tables_at. If there are widths, the table has the keys of the least right values.
     * Otherwise the two are equal. */
    u32 table, widths;
    /* How many elements a segment has, or 0 if the table is the content itself. */
    u32 period;
    /* 0 if the piece has no digest. */
    u32 digest_at;
    u8 element_bytes, has_widths, is_float, unused;
};

#endif
