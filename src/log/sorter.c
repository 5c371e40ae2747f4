#include "log/sorter.h"

/* Runs are merged whenever FAN_IN of them have the same level, so there are never many. */
enum { FAN_IN = 64, CAPACITY_MIN = 512, WRITE_ENTRIES_MAX = 1 << 15, DIGITS = 256 };

typedef struct {
    int64_t position, end; /* Of what is still to be read from the file. */
    int level;
    log_sort_entry *room, *at, *room_end; /* While it is merged. */
} sorted_run;

struct log_sorter {
    log_sorter_spill *spill;
    void *context;
    log_sort_entry *entries, *spare; /* Of `capacity` each, which grows to `capacity_max`. */
    size_t count, capacity, capacity_max;
    tm_file *file;
    int64_t file_bytes;
    TM_VEC(sorted_run) runs;

    TM_VEC(sorted_run *) heap; /* The runs of the present merge, by their next key. */
    size_t room_entries;
    log_sort_entry current;
    bool has_current;
};

log_sorter *log_sorter_new(size_t memory_bytes, log_sorter_spill *spill, void *context) {
    log_sorter *sorter = TM_NEW(log_sorter);
    *sorter = (log_sorter){
        .spill = spill,
        .context = context,
        .capacity_max = tm_max_size(memory_bytes / (2 * sizeof(log_sort_entry)), CAPACITY_MIN)};
    return sorter;
}

void log_sorter_free(log_sorter *sorter) {
    if (sorter == NULL) return;
    free(sorter->entries);
    free(sorter->spare);
    tm_file_unref(sorter->file);
    TM_VEC_FREE(&sorter->runs);
    TM_VEC_FREE(&sorter->heap);
    free(sorter);
}

static bool precedes(const log_sort_entry *a, const log_sort_entry *b) {
    return a->high != b->high ? a->high < b->high : a->low < b->low;
}

/* A radix sort, which keeps the cost of an entry the same however many there are. */
static void sort_by_high(log_sorter *sorter) {
    for (unsigned shift = 0; shift < 64; shift += 8) {
        size_t starts[DIGITS + 1] = {0};
        TM_EACH (entry, sorter->entries, sorter->count)
            starts[(entry->high >> shift) % DIGITS + 1]++;
        if (starts[(sorter->entries[0].high >> shift) % DIGITS + 1] == sorter->count) continue;
        for (size_t digit = 1; digit < DIGITS; digit++) starts[digit] += starts[digit - 1];
        log_sort_entry *sorted = sorter->spare;
        TM_EACH (entry, sorter->entries, sorter->count)
            sorted[starts[(entry->high >> shift) % DIGITS]++] = *entry;
        sorter->spare = sorter->entries;
        sorter->entries = sorted;
    }
}

static void sort_and_combine(log_sorter *sorter) {
    if (sorter->count == 0) return;
    sort_by_high(sorter);
    log_sort_entry *entries = sorter->entries;
    size_t kept = 0;
    for (size_t i = 0; i < sorter->count; i++) {
        log_sort_entry entry = entries[i];
        size_t at = kept;
        while (at > 0 && precedes(&entry, &entries[at - 1])) at--;
        if (at > 0 && !precedes(&entries[at - 1], &entry)) {
            entries[at - 1].value = tm_max(entries[at - 1].value, entry.value);
            continue;
        }
        if (at < kept) memmove(entries + at + 1, entries + at, (kept - at) * sizeof entry);
        entries[at] = entry;
        kept++;
    }
    sorter->count = kept;
}

static tm_rc write_entries(log_sorter *sorter, const log_sort_entry *entries, size_t count,
                           tm_error *err) {
    for (size_t done = 0; done < count; done += WRITE_ENTRIES_MAX) {
        size_t size = tm_min_size(count - done, WRITE_ENTRIES_MAX) * sizeof *entries;
        TM_TRY(sorter->spill(sorter->context, &sorter->file, size, err));
        TM_TRY(tm_file_write(sorter->file, sorter->file_bytes,
                             (tm_bytes){(const uint8_t *)(entries + done), size}, err));
        sorter->file_bytes += (int64_t)size;
    }
    return TM_OK;
}

static tm_rc refill(log_sorter *sorter, sorted_run *run, tm_error *err) {
    size_t count =
        tm_min_size((size_t)(run->end - run->position) / sizeof *run->at, sorter->room_entries);
    run->at = run->room;
    run->room_end = run->room + count;
    if (count == 0) return TM_OK;
    TM_TRY(tm_file_read(sorter->file, run->position, run->room, count * sizeof *run->at, err));
    run->position += (int64_t)(count * sizeof *run->at);
    return TM_OK;
}

static void sift_down(log_sorter *sorter, size_t at) {
    sorted_run **heap = sorter->heap.items;
    for (size_t child; (child = 2 * at + 1) < sorter->heap.count; at = child) {
        if (child + 1 < sorter->heap.count && precedes(heap[child + 1]->at, heap[child]->at))
            child++;
        if (!precedes(heap[child]->at, heap[at]->at)) return;
        sorted_run *parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

tm_rc log_sorter_advance(log_sorter *sorter, tm_error *err) {
    sorter->has_current = sorter->heap.count > 0;
    if (sorter->has_current) sorter->current = *sorter->heap.items[0]->at;
    while (sorter->heap.count > 0 && !precedes(&sorter->current, sorter->heap.items[0]->at)) {
        sorted_run *run = sorter->heap.items[0];
        sorter->current.value = tm_max(sorter->current.value, run->at->value);
        if (++run->at == run->room_end) TM_TRY(refill(sorter, run, err));
        if (run->at == run->room_end)
            sorter->heap.items[0] = sorter->heap.items[--sorter->heap.count];
        sift_down(sorter, 0);
    }
    return TM_OK;
}

const log_sort_entry *log_sorter_peek(const log_sorter *sorter) {
    return sorter->has_current ? &sorter->current : NULL;
}

/* The runs from `first` on share the room of `entries`, which is empty. */
static tm_rc begin_merge(log_sorter *sorter, size_t first, tm_error *err) {
    size_t count = sorter->runs.count - first;
    TM_ASSERT(count > 0 && count <= sorter->capacity);
    sorter->room_entries = sorter->capacity / count;
    for (size_t i = 0; i < count; i++) {
        sorted_run *run = &sorter->runs.items[first + i];
        run->room = sorter->entries + i * sorter->room_entries;
        TM_TRY(refill(sorter, run, err));
        TM_VEC_PUSH(&sorter->heap, run);
    }
    for (size_t at = count / 2; at-- > 0;) sift_down(sorter, at);
    return log_sorter_advance(sorter, err);
}

static tm_rc merge_runs(log_sorter *sorter, size_t first, tm_error *err) {
    sorted_run merged = {.position = sorter->file_bytes,
                         .level = sorter->runs.items[first].level + 1};
    TM_TRY(begin_merge(sorter, first, err));
    while (sorter->has_current) {
        size_t count = 0;
        while (sorter->has_current && count < sorter->capacity) {
            sorter->spare[count++] = sorter->current;
            TM_TRY(log_sorter_advance(sorter, err));
        }
        TM_TRY(write_entries(sorter, sorter->spare, count, err));
    }
    merged.end = sorter->file_bytes;
    sorter->runs.items[first] = merged;
    sorter->runs.count = first + 1;
    return TM_OK;
}

static tm_rc spill_run(log_sorter *sorter, tm_error *err) {
    int64_t position = sorter->file_bytes;
    TM_TRY(write_entries(sorter, sorter->entries, sorter->count, err));
    sorter->count = 0;
    TM_VEC_PUSH(&sorter->runs, (sorted_run){.position = position, .end = sorter->file_bytes});
    while (sorter->runs.count >= FAN_IN) {
        size_t first = sorter->runs.count - FAN_IN;
        if (sorter->runs.items[first].level != sorter->runs.items[sorter->runs.count - 1].level)
            break;
        TM_TRY(merge_runs(sorter, first, err));
    }
    return TM_OK;
}

static tm_rc make_room(log_sorter *sorter, tm_error *err) {
    sort_and_combine(sorter);
    if (sorter->count < sorter->capacity / 2) return TM_OK;
    if (sorter->capacity == sorter->capacity_max) return spill_run(sorter, err);
    sorter->capacity =
        tm_min_size(tm_max_size(sorter->capacity * 4, CAPACITY_MIN), sorter->capacity_max);
    free(sorter->spare);
    sorter->entries = tm_realloc(sorter->entries, sorter->capacity, sizeof(log_sort_entry));
    sorter->spare = tm_realloc(NULL, sorter->capacity, sizeof(log_sort_entry));
    return TM_OK;
}

tm_rc log_sorter_add(log_sorter *sorter, log_sort_entry entry, tm_error *err) {
    if (sorter->count == sorter->capacity) TM_TRY(make_room(sorter, err));
    sorter->entries[sorter->count++] = entry;
    return TM_OK;
}

tm_rc log_sorter_finish(log_sorter *sorter, tm_error *err) {
    sort_and_combine(sorter);
    if (sorter->runs.count > 0) {
        if (sorter->count > 0) TM_TRY(spill_run(sorter, err));
        return begin_merge(sorter, 0, err);
    }
    if (sorter->count > 0) {
        TM_VEC_PUSH(&sorter->runs, (sorted_run){.room = sorter->entries,
                                                .at = sorter->entries,
                                                .room_end = sorter->entries + sorter->count});
        TM_VEC_PUSH(&sorter->heap, &sorter->runs.items[0]);
    }
    return log_sorter_advance(sorter, err);
}
