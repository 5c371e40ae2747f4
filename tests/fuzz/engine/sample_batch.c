#include "fuzz/engine/sample_batch.h"

#include "fuzz/engine/steps.h"
#include "support/record_headers.h"

void fuzz_sample_batch(fuzz_batch_plan plan, tm_buf *out) {
    wire_batch_builder builder;
    wire_batch_begin(&builder, out, 0, plan.codec);
    if (plan.has_producer) {
        builder.batch.producer_id = plan.producer_id;
        builder.batch.producer_epoch = plan.producer_epoch;
        builder.batch.base_sequence = plan.sequence;
    }
    if (plan.is_transactional) builder.batch.attributes |= WIRE_BATCH_TRANSACTIONAL;
    tm_bytes a = fuzz_bytes(tm_str_of("a")), b = fuzz_bytes(tm_str_of("bb"));
    tm_bytes zeros = {tm_alloc(plan.zeros_bytes, 1), plan.zeros_bytes};
    tm_buf headers = {0};
    record_headers_append(&headers, (wire_record_header){tm_str_of("h"), b});
    int64_t time_ms = FUZZ_WALL_MS + plan.delay_ms;
    const wire_record records[FUZZ_SAMPLE_RECORDS] = {
        {0, time_ms, a, zeros, 1, tm_buf_bytes(&headers)},
        {0, time_ms + 2, b},
        {0, time_ms + 1, a, b},
    };
    TM_EACH (record, records, FUZZ_SAMPLE_RECORDS) wire_batch_add(&builder, record);
    wire_batch_finish(&builder);
    tm_buf_free(&headers);
    free((void *)zeros.data);
}
