/* The attributes of a stream, which CUDA's runtime and its driver number and lay out alike. A stream is as in streams.h.
 * They are hints for speed, so the mock only tells them back. */
#ifndef ALLCHECK_STREAM_ATTRIBUTES_H
#define ALLCHECK_STREAM_ATTRIBUTES_H

#include "../protocol.h"
#include "site.h"

#define ATTRIBUTE_BYTES 64

/* A value has ATTRIBUTE_BYTES. */
enum status acmock_stream_get_attribute(void *stream, int attribute, void *value, site where);
enum status acmock_stream_set_attribute(void *stream, int attribute, const void *value, site where);
enum status acmock_stream_copy_attributes(void *to, void *from, site where);

/* Destroys the stream, and forgets its attributes. */
enum status acmock_stream_destroy_with_attributes(void *stream, site where);

#endif
