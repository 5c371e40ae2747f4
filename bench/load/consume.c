#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "load.h"

enum { CONSUME_BATCH = 1000 };

static void note_arrival(const rd_kafka_message_t *message, int64_t *latency_ns, int64_t count) {
    stamp sent;
    if (message->len < sizeof sent) die("could not time a record", "it is too short");
    memcpy(&sent, message->payload, sizeof sent);
    if (sent.index < 0 || sent.index >= count) die("could not time a record", "it has no stamp");
    latency_ns[sent.index] = now_ns() - sent.due_ns;
}

void consume(rd_kafka_t *kafka, job work, bool timed) {
    rd_kafka_topic_t *topic = rd_kafka_topic_new(kafka, work.topic, NULL);
    if (topic == NULL) die("could not open topic", work.topic);
    rd_kafka_queue_t *queue = rd_kafka_queue_new(kafka);
    int64_t timed_count = timed ? work.count : 0;
    int64_t *latency_ns = allocate(timed_count, sizeof *latency_ns);
    int64_t start = now_ns();
    for (int32_t partition = 0; partition < work.partitions; partition++)
        if (rd_kafka_consume_start_queue(topic, partition, 0, queue) != 0)
            die("could not consume", rd_kafka_err2str(rd_kafka_last_error()));

    int64_t batch = timed ? 1 : CONSUME_BATCH; /* The call waits until its batch is full. */
    int64_t received = 0;
    int64_t bytes = 0;
    int64_t progress = start;
    while (received < work.count && now_ns() - progress < STALL_MS_MAX * INT64_C(1000000)) {
        rd_kafka_message_t *messages[CONSUME_BATCH];
        size_t wanted = work.count - received < batch ? work.count - received : batch;
        ssize_t count = rd_kafka_consume_batch_queue(queue, 100, messages, wanted);
        for (ssize_t i = 0; i < count; i++) {
            if (messages[i]->err != RD_KAFKA_RESP_ERR_NO_ERROR)
                die("could not consume", rd_kafka_message_errstr(messages[i]));
            if (timed) note_arrival(messages[i], latency_ns, work.count);
            received++;
            bytes += (int64_t)messages[i]->len;
            rd_kafka_message_destroy(messages[i]);
        }
        if (count > 0) progress = now_ns();
    }
    double seconds = (double)(now_ns() - start) / 1e9;
    for (int32_t partition = 0; partition < work.partitions; partition++)
        rd_kafka_consume_stop(topic, partition);
    rd_kafka_queue_destroy(queue);
    rd_kafka_topic_destroy(topic);
    printf("{\"records\": %" PRId64 ", \"bytes\": %" PRId64 ", \"seconds\": %.6f, "
           "\"latencies_us\": [",
           received, bytes, seconds);
    for (int64_t i = 0; i < timed_count; i++)
        printf("%s%" PRId64, i > 0 ? "," : "", latency_ns[i] / 1000);
    puts("]}");
    free(latency_ns);
}
