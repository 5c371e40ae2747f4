/* A load generator on librdkafka. Load.java is its twin; bench/clients.py describes the commands
 * that both read on standard input and the JSON that both answer with. */
#pragma once

#include <librdkafka/rdkafka.h>
#include <stdbool.h>
#include <stdint.h>

enum { LINE_MAX_BYTES = 1024, WORDS_MAX = 8, STALL_MS_MAX = 120000 };
#define SECOND_NS INT64_C(1000000000)

/* The first bytes of a paced record's value. */
typedef struct {
    int64_t due_ns, index;
} stamp;

typedef struct {
    const char *topic;
    int64_t partitions, count;
} job;

_Noreturn void die(const char *what, const char *why);
void *allocate(int64_t count, size_t size);
int64_t number(const char *word);
int64_t now_ns(void);
void sleep_until(int64_t ns);
/* Splits the next line of input into words. Returns how many: 0 at the end of input. */
int read_words(char *line, char **words);

void load_payload(const char *path);
void on_delivery(rd_kafka_t *kafka, const rd_kafka_message_t *message, void *opaque);
void produce(rd_kafka_t *kafka, job work, int64_t size, int64_t rate);
void transact(rd_kafka_t *kafka, job work, int64_t size, int64_t duration_ms);
void consume(rd_kafka_t *kafka, job work, bool timed);
