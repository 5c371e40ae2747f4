#include "load.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

static atomic_bool closing;

_Noreturn void die(const char *what, const char *why) {
    (void)fprintf(stderr, "load: %s: %s\n", what, why);
    _Exit(1);
}

void *allocate(int64_t count, size_t size) {
    void *memory = calloc((size_t)count + 1, size);
    if (memory == NULL) die("could not allocate", "out of memory");
    return memory;
}

int64_t number(const char *word) {
    char *end = NULL;
    int64_t value = strtoll(word, &end, 10);
    if (end == word || *end != '\0' || value < 0) die("not a count", word);
    return value;
}

int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

void sleep_until(int64_t ns) {
    struct timespec until = {.tv_sec = ns / SECOND_NS, .tv_nsec = ns % SECOND_NS};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

int read_words(char *line, char **words) {
    if (fgets(line, LINE_MAX_BYTES, stdin) == NULL) return 0;
    int count = 0;
    char *rest = NULL;
    for (char *word = strtok_r(line, " \n", &rest); word != NULL && count < WORDS_MAX;
         word = strtok_r(NULL, " \n", &rest))
        words[count++] = word;
    return count;
}

static void *report_deliveries(void *kafka) {
    while (!atomic_load(&closing)) rd_kafka_poll(kafka, 100);
    return NULL;
}

static rd_kafka_t *open_client(bool producer, char **settings) {
    char why[512];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    for (; *settings != NULL; settings++) {
        char *value = strchr(*settings, '=');
        if (value == NULL) die("not a key=value setting", *settings);
        *value++ = '\0';
        if (rd_kafka_conf_set(conf, *settings, value, why, sizeof why) != RD_KAFKA_CONF_OK)
            die("bad setting", why);
    }
    if (producer) rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    rd_kafka_t *kafka =
        rd_kafka_new(producer ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER, conf, why, sizeof why);
    if (kafka == NULL) die("could not start the client", why);
    return kafka;
}

static void obey(rd_kafka_t *kafka, bool producer, char **words, int count) {
    if (count != (producer ? 6 : 5)) die("bad command", words[0]);
    job work = {words[1], number(words[2]), number(words[3])};
    if (work.partitions == 0) die("no partitions", work.topic);
    if (producer && strcmp(words[0], "produce") == 0)
        produce(kafka, work, number(words[4]), number(words[5]));
    else if (producer && strcmp(words[0], "transact") == 0)
        transact(kafka, work, number(words[4]), number(words[5]));
    else if (!producer && strcmp(words[0], "consume") == 0)
        consume(kafka, work, number(words[4]) != 0);
    else
        die("bad command", words[0]);
    (void)fflush(stdout);
}

int main(int argc, char **argv) {
    if (argc < 3) die("usage", "load producer|consumer PAYLOAD [key=value]...");
    bool producer = strcmp(argv[1], "producer") == 0;
    load_payload(argv[2]);
    rd_kafka_t *kafka = open_client(producer, argv + 3);
    pthread_t reporter;
    if (pthread_create(&reporter, NULL, report_deliveries, kafka) != 0)
        die("could not start", "no thread");
    prctl(PR_SET_TIMERSLACK, 1);           /* The default would add 50 us to every latency. */
    (void)setvbuf(stdin, NULL, _IONBF, 0); /* So that poll() sees every unread command. */
    printf("{\"version\": \"%s\"}\n", rd_kafka_version_str());
    (void)fflush(stdout);

    char line[LINE_MAX_BYTES];
    char *words[WORDS_MAX];
    for (int count = read_words(line, words); count > 0; count = read_words(line, words))
        obey(kafka, producer, words, count);
    atomic_store(&closing, true);
    pthread_join(reporter, NULL);
    rd_kafka_destroy(kafka);
    return 0;
}
