#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "load.h"

enum { PAYLOAD_BYTES = 4 << 20 };

/* One command. The main thread sends; the reporting thread counts the answers. */
static struct {
    pthread_mutex_t lock;
    int64_t start_ns, rate, acknowledged, failed;
    int64_t *latency_ns; /* By record, 0 until answered; NULL when unpaced. */
    rd_kafka_resp_err_t error;
} run = {.lock = PTHREAD_MUTEX_INITIALIZER};

static uint8_t payload[PAYLOAD_BYTES];

void load_payload(const char *path) {
    FILE *file = fopen(path, "rb");
    if (file == NULL || fread(payload, sizeof payload, 1, file) != 1) die("could not read", path);
    (void)fclose(file);
}

static int64_t due_ns(int64_t record) {
    return run.start_ns + record * SECOND_NS / run.rate;
}

void on_delivery(rd_kafka_t *kafka, const rd_kafka_message_t *message, void *opaque) {
    (void)kafka;
    (void)opaque;
    int64_t *latency = message->_private;
    pthread_mutex_lock(&run.lock);
    if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
        run.acknowledged++;
    } else {
        run.failed++;
        run.error = message->err;
    }
    if (latency != NULL) *latency = now_ns() - due_ns(latency - run.latency_ns);
    pthread_mutex_unlock(&run.lock);
}

static rd_kafka_topic_t *begin_run(rd_kafka_t *kafka, job work, int64_t size, int64_t rate) {
    if (size < (int64_t)sizeof(stamp) || size > PAYLOAD_BYTES) die("bad record size", work.topic);
    rd_kafka_topic_t *topic = rd_kafka_topic_new(kafka, work.topic, NULL);
    if (topic == NULL) die("could not open topic", work.topic);
    pthread_mutex_lock(&run.lock);
    free(run.latency_ns);
    run.acknowledged = run.failed = 0;
    run.rate = rate;
    run.latency_ns = rate > 0 ? allocate(work.count, sizeof *run.latency_ns) : NULL;
    run.start_ns = now_ns();
    pthread_mutex_unlock(&run.lock);
    return topic;
}

static void send_record(rd_kafka_topic_t *topic, job work, int64_t size, int64_t index) {
    uint8_t *value = payload + index % (PAYLOAD_BYTES / size) * size;
    bool paced = run.rate > 0;
    if (paced) memcpy(value, &(stamp){due_ns(index), index}, sizeof(stamp));
    while (rd_kafka_produce(topic, (int32_t)(index % work.partitions),
                            paced ? RD_KAFKA_MSG_F_COPY : 0, value, (size_t)size, NULL, 0,
                            paced ? &run.latency_ns[index] : NULL) != 0) {
        if (rd_kafka_last_error() != RD_KAFKA_RESP_ERR__QUEUE_FULL)
            die("could not produce", rd_kafka_err2str(rd_kafka_last_error()));
        sleep_until(now_ns() + 2000000); /* Cheaper than a wake-up for each freed slot. */
    }
}

static void await_answers(int64_t sent, int64_t patience_ms) {
    int64_t deadline = now_ns() + patience_ms * 1000000;
    while (true) {
        pthread_mutex_lock(&run.lock);
        bool done = run.acknowledged + run.failed == sent;
        pthread_mutex_unlock(&run.lock);
        if (done || now_ns() >= deadline) return;
        sleep_until(now_ns() + 1000000);
    }
}

static void print_run(int64_t sent, const int64_t *latency_ns, int64_t latency_count) {
    pthread_mutex_lock(&run.lock);
    int64_t now = now_ns();
    printf("{\"sent\": %" PRId64 ", \"acknowledged\": %" PRId64 ", \"failed\": %" PRId64
           ", \"error\": \"%s\", \"seconds\": %.6f, \"latencies_us\": [",
           sent, run.acknowledged, run.failed, run.failed ? rd_kafka_err2name(run.error) : "",
           (double)(now - run.start_ns) / 1e9);
    for (int64_t i = 0; i < latency_count; i++) {
        int64_t ns = latency_ns[i] == 0 && run.rate > 0 ? due_ns(i) - now : latency_ns[i];
        printf("%s%" PRId64, i > 0 ? "," : "", ns / 1000);
    }
    puts("]}");
    pthread_mutex_unlock(&run.lock);
    (void)fflush(stdout);
}

/* The patience of a "stop" command that has arrived, or -1. */
static int64_t stop_requested(void) {
    struct pollfd input = {.fd = 0, .events = POLLIN};
    if (poll(&input, 1, 0) <= 0) return -1;
    char line[LINE_MAX_BYTES];
    char *words[WORDS_MAX];
    if (read_words(line, words) != 2 || strcmp(words[0], "stop") != 0)
        die("bad command", "expected stop PATIENCE_MS");
    return number(words[1]);
}

void produce(rd_kafka_t *kafka, job work, int64_t size, int64_t rate) {
    rd_kafka_topic_t *topic = begin_run(kafka, work, size, rate);
    int64_t sent = 0;
    int64_t patience_ms = -1;
    for (; sent < work.count; sent++) {
        if (rate > 0 && now_ns() < due_ns(sent)) sleep_until(due_ns(sent));
        if (rate > 0 && sent % (1 + rate / 1000) == 0 && (patience_ms = stop_requested()) >= 0)
            break;
        send_record(topic, work, size, sent);
    }
    if (rate == 0) rd_kafka_flush(kafka, STALL_MS_MAX); /* Cuts the last linger short. */
    await_answers(sent, patience_ms >= 0 ? patience_ms : STALL_MS_MAX);
    print_run(sent, run.latency_ns, rate > 0 ? sent : 0);
    if (rd_kafka_flush(kafka, STALL_MS_MAX) != RD_KAFKA_RESP_ERR_NO_ERROR)
        die("could not produce", "records are still unanswered");
    rd_kafka_topic_destroy(topic);
}

static void must(rd_kafka_error_t *error) {
    if (error != NULL) die("a transaction failed", rd_kafka_error_string(error));
}

void transact(rd_kafka_t *kafka, job work, int64_t size, int64_t duration_ms) {
    static bool initialised;
    if (!initialised) must(rd_kafka_init_transactions(kafka, STALL_MS_MAX));
    initialised = true;
    rd_kafka_topic_t *topic = begin_run(kafka, work, size, 0);
    int64_t *latency_ns = allocate(work.count, sizeof *latency_ns);
    int64_t done = 0;
    int64_t sent = 0;
    for (; done < work.count && now_ns() - run.start_ns < duration_ms * 1000000; done++) {
        int64_t began = now_ns();
        must(rd_kafka_begin_transaction(kafka));
        for (int64_t i = 0; i < work.partitions; i++) send_record(topic, work, size, sent++);
        must(rd_kafka_commit_transaction(kafka, STALL_MS_MAX));
        latency_ns[done] = now_ns() - began;
    }
    await_answers(sent, STALL_MS_MAX);
    print_run(sent, latency_ns, done);
    free(latency_ns);
    rd_kafka_topic_destroy(topic);
}
