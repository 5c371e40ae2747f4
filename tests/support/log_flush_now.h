#pragma once

#include "log/log.h"

/* All three steps of a flush. */
TM_MUST_USE static inline tm_rc log_flush_now(log_partition *log, log_flush_kind kind,
                                              tm_error *err) {
    log_flush *flush = log_flush_begin(log, kind);
    if (flush == NULL) return TM_OK;
    log_flush_run(flush);
    return log_flush_finish(log, flush, err);
}
