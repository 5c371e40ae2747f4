/* Finds the last record of each key with two sorts: by the key's hash, and then by offset. So one
 * run does the whole log, where a table of keys that is too small would take many. */
#include <sodium/crypto_shorthash_siphash24.h>

#include "log/compactor.h"

#define SPILL_FILE "keys" LOG_TEMPORARY_SUFFIX

typedef struct {
    log_compactor *compactor;
    log_sorter *keys;
} key_search;

/* The file has no name, so it goes with its last reference or with the process. */
static tm_rc open_nameless(const log_folder *folder, tm_file **file, tm_error *err) {
    TM_TRY(log_folder_open(folder, SPILL_FILE, TM_OPEN_CREATE, file, err));
    return log_folder_remove(folder, SPILL_FILE, err);
}

static tm_rc prepare_spill(void *context, tm_file **file, size_t bytes, tm_error *err) {
    log_compactor *compactor = context;
    log_visit *visit = &compactor->visit;
    compactor->result->bytes_spilled += (int64_t)bytes;
    if (*file != NULL) return log_compactor_progress(compactor, bytes, err);
    TM_TRY(log_visit_lock(visit, err));
    return log_visit_unlock(visit, open_nameless(&visit->folder, file, err));
}

static log_sort_entry entry_of(const log_compactor *compactor, const wire_record *record) {
    /* A record from before the topic was compacted may have no key. Nothing replaces it. */
    if (record->key.data == NULL)
        return (log_sort_entry){(uint64_t)record->offset, 0, log_survivor(record->offset, false)};
    uint64_t hash[2];
    _Static_assert(sizeof hash == crypto_shorthash_siphashx24_BYTES &&
                       sizeof(tm_uuid) == crypto_shorthash_siphashx24_KEYBYTES,
                   "the hash and its key have 128 bits");
    crypto_shorthash_siphashx24((unsigned char *)hash, record->key.data, record->key.size,
                                compactor->options->hash_key.bytes);
    return (log_sort_entry){hash[0], hash[1],
                            log_survivor(record->offset, record->value.data == NULL)};
}

static tm_rc add_keys(void *context, log_scan *scan, tm_bytes bytes, tm_error *err) {
    key_search *search = context;
    if (wire_batch_is_control(&scan->batch) ||
        log_compactor_is_aborted(search->compactor, &scan->batch))
        return TM_OK;
    wire_batch_reader reader;
    wire_record record;
    wire_batch_reader_open(&reader, search->compactor->scratch, bytes);
    while (wire_batch_next(&reader, &record)) {
        if (record.offset < search->compactor->start_offset) continue;
        TM_TRY(log_sorter_add(search->keys, entry_of(search->compactor, &record), err));
    }
    scan->problem = reader.problem;
    return TM_OK;
}

static tm_rc sort_twice(key_search *search, tm_error *err) {
    log_compactor *compactor = search->compactor;
    TM_EACH (input, compactor->inputs.items, compactor->inputs.count) {
        TM_TRY(log_compactor_read(compactor, *input, add_keys, search, err));
    }
    TM_TRY(log_sorter_finish(search->keys, err));
    for (const log_sort_entry *last; (last = log_sorter_peek(search->keys)) != NULL;) {
        TM_TRY(log_sorter_add(compactor->survivors,
                              (log_sort_entry){(uint64_t)last->value, 0, last->value}, err));
        TM_TRY(log_sorter_advance(search->keys, err));
    }
    return log_sorter_finish(compactor->survivors, err);
}

tm_rc log_compactor_find_survivors(log_compactor *compactor, tm_error *err) {
    size_t memory_bytes = compactor->options->memory_bytes / 2;
    key_search search = {compactor, log_sorter_new(memory_bytes, prepare_spill, compactor)};
    compactor->survivors = log_sorter_new(memory_bytes, prepare_spill, compactor);
    tm_rc rc = sort_twice(&search, err);
    log_sorter_free(search.keys);
    return rc;
}
