#include "meta/shared.h"

#include <stdalign.h>
#include <stdatomic.h>

#include "base/memory.h"

typedef struct {
    alignas(max_align_t) atomic_int references;
    meta_release *release;
} header;

static header *header_of(const void *block) {
    return (header *)block - 1;
}

void *meta_shared_new(size_t size, meta_release *release) {
    header *head = tm_alloc(1, sizeof(header) + size);
    atomic_init(&head->references, 1);
    head->release = release;
    return head + 1;
}

void *meta_shared_ref(const void *block) {
    if (block == NULL) return NULL;
    atomic_fetch_add_explicit(&header_of(block)->references, 1, memory_order_relaxed);
    return (void *)block;
}

void meta_shared_unref(const void *block) {
    if (block == NULL) return;
    header *head = header_of(block);
    if (atomic_fetch_sub(&head->references, 1) != 1) return;
    if (head->release != NULL) head->release((void *)block);
    free(head);
}

bool meta_shared_is_sole(const void *block) {
    return atomic_load(&header_of(block)->references) == 1;
}
