/* Blocks of memory with an atomic reference count, of which images are built. */
#pragma once

#include "base/core.h"

typedef void meta_release(void *block); /* Drops what the block refers to. */

void *meta_shared_new(size_t size, meta_release *release); /* Zeroed, with one reference. */
void *meta_shared_ref(const void *block);                  /* NULL is allowed. */
void meta_shared_unref(const void *block);                 /* NULL is allowed. */
bool meta_shared_is_sole(const void *block);               /* The caller has the only reference. */
