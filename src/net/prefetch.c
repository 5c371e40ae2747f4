/* Has a worker bring a frame's file regions into memory, so that the loop which sends them does not
 * wait for the disk. It stays a region ahead, because the log looks for the next one's end there.
 */
#include <utlist.h>

#include "base/file.h"
#include "net/driver.h"

enum { AHEAD_BYTES_MIN = 128 << 10 };

struct net_prefetch {
    net_loop *loop;
    net_link *link; /* NULL once it has closed. */
    TM_VEC(tm_region) regions;
    bool went_to_disk;
    tm_job job;
    net_prefetch *prev, *next;
};

static size_t ahead_bytes(tm_region region) {
    return tm_max_size(region.size, AHEAD_BYTES_MIN);
}

static bool is_cold(tm_region region, bool presumed) {
    if (!region.may_be_cold || region.file->ops->is_cached == NULL) return false;
    if (presumed) return true;
    int64_t last = region.position + (int64_t)region.size - 1;
    return !region.file->ops->is_cached(region.file, last) ||
           !region.file->ops->is_cached(region.file, last + (int64_t)ahead_bytes(region));
}

static void load(void *context) {
    net_prefetch *prefetch = context;
    TM_EACH (region, prefetch->regions.items, prefetch->regions.count) {
        size_t size = region->size + 2 * ahead_bytes(*region);
        prefetch->went_to_disk |= region->file->ops->load(region->file, region->position, size);
    }
}

static void prefetch_free(net_prefetch *prefetch) {
    DL_DELETE(prefetch->loop->prefetches, prefetch);
    TM_EACH (region, prefetch->regions.items, prefetch->regions.count) tm_file_unref(region->file);
    TM_VEC_FREE(&prefetch->regions);
    free(prefetch);
}

static void on_loaded(void *context) {
    net_prefetch *prefetch = context;
    if (prefetch->link != NULL) net_link_prefetched(prefetch->link, prefetch->went_to_disk);
    prefetch_free(prefetch);
}

bool net_prefetch_start(net_loop *loop, net_link *link, const tm_frame *frame, bool presumes_cold) {
    net_prefetch *prefetch = NULL;
    TM_EACH (splice, frame->splices.items, frame->splices.count) {
        if (!is_cold(splice->region, presumes_cold)) continue;
        if (prefetch == NULL) prefetch = TM_NEW(net_prefetch);
        tm_file_ref(splice->region.file);
        TM_VEC_PUSH(&prefetch->regions, splice->region);
    }
    if (prefetch == NULL) return false;
    prefetch->loop = loop;
    prefetch->link = link;
    prefetch->job = (tm_job){.work = load, .done = on_loaded, .context = prefetch};
    DL_APPEND(loop->prefetches, prefetch);
    net_workers_submit_read(loop->workers, &loop->base, &prefetch->job);
    return true;
}

void net_prefetches_forget(net_loop *loop, const net_link *link) {
    for (net_prefetch *prefetch = loop->prefetches; prefetch != NULL; prefetch = prefetch->next) {
        if (prefetch->link == link) prefetch->link = NULL;
    }
}

void net_prefetches_free_all(net_loop *loop) {
    net_prefetch *prefetch;
    net_prefetch *following;
    DL_FOREACH_SAFE (loop->prefetches, prefetch, following) prefetch_free(prefetch);
}
