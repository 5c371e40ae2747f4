/* A load generator on librdkafka. Load.java is its twin; bench/clients.py describes the commands
 * that both read on standard input and the JSON that both answer with. */
#include <inttypes.h>
#include <librdkafka/rdkafka.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

enum { LINE_MAX_BYTES = 1024, WORDS_MAX = 8, CONSUME_BATCH = 1000, STALL_MS_MAX = 120000 };
#define SECOND_NS INT64_C(1000000000)

/* One produce command. The main thread sends; the reporting thread counts the answers. */
typedef struct {
    pthread_mutex_t lock;
    int64_t start_ns, rate, acknowledged, failed;
    int64_t *latency_ns; /* By record, 0 until answered; NULL when unpaced. */
    rd_kafka_resp_err_t error;
} produce_run;

typedef struct {
    rd_kafka_t *kafka;
    produce_run run;
    atomic_bool closing;
} load_client;

static _Noreturn void die(const char *what, const char *why) {
    (void)fprintf(stderr, "load: %s: %s\n", what, why);
    _Exit(1);
}

static void *allocate(int64_t count, size_t size) {
    void *memory = calloc((size_t)count + 1, size);
    if (memory == NULL) die("could not allocate", "out of memory");
    return memory;
}

static int64_t number(const char *word) {
    char *end = NULL;
    int64_t value = strtoll(word, &end, 10);
    if (end == word || *end != '\0' || value < 0) die("not a count", word);
    return value;
}

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

static void sleep_until(int64_t ns) {
    struct timespec until = {.tv_sec = ns / SECOND_NS, .tv_nsec = ns % SECOND_NS};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

/* Splits the next line of input into words. Returns how many: 0 at the end of input. */
static int read_words(char *line, char **words) {
    if (fgets(line, LINE_MAX_BYTES, stdin) == NULL) return 0;
    int count = 0;
    char *rest = NULL;
    for (char *word = strtok_r(line, " \n", &rest); word != NULL && count < WORDS_MAX;
         word = strtok_r(NULL, " \n", &rest))
        words[count++] = word;
    return count;
}

static int64_t due_ns(const produce_run *run, int64_t record) {
    return run->start_ns + record * SECOND_NS / run->rate;
}

static void on_delivery(rd_kafka_t *kafka, const rd_kafka_message_t *message, void *opaque) {
    (void)kafka;
    produce_run *run = opaque;
    int64_t *latency = message->_private;
    pthread_mutex_lock(&run->lock);
    if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
        run->acknowledged++;
    } else {
        run->failed++;
        run->error = message->err;
    }
    if (latency != NULL) *latency = now_ns() - due_ns(run, latency - run->latency_ns);
    pthread_mutex_unlock(&run->lock);
}

static void *report_deliveries(void *opaque) {
    load_client *client = opaque;
    while (!atomic_load(&client->closing)) rd_kafka_poll(client->kafka, 100);
    return NULL;
}

static void await_answers(produce_run *run, int64_t sent, int64_t patience_ms) {
    int64_t deadline = now_ns() + patience_ms * 1000000;
    while (true) {
        pthread_mutex_lock(&run->lock);
        bool done = run->acknowledged + run->failed == sent;
        pthread_mutex_unlock(&run->lock);
        if (done || now_ns() >= deadline) return;
        sleep_until(now_ns() + 1000000);
    }
}

static void print_run(produce_run *run, int64_t sent) {
    pthread_mutex_lock(&run->lock);
    int64_t now = now_ns();
    printf("{\"sent\": %" PRId64 ", \"acknowledged\": %" PRId64 ", \"failed\": %" PRId64
           ", \"error\": \"%s\", \"seconds\": %.6f, \"latencies_us\": [",
           sent, run->acknowledged, run->failed, run->failed ? rd_kafka_err2name(run->error) : "",
           (double)(now - run->start_ns) / 1e9);
    for (int64_t i = 0; run->latency_ns != NULL && i < sent; i++) {
        int64_t ns = run->latency_ns[i] != 0 ? run->latency_ns[i] : due_ns(run, i) - now;
        printf("%s%" PRId64, i > 0 ? "," : "", ns / 1000);
    }
    puts("]}");
    pthread_mutex_unlock(&run->lock);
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

static void produce(load_client *client, const char *name, int64_t partitions, int64_t records,
                    int64_t size, int64_t rate) {
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client->kafka, name, NULL);
    if (topic == NULL || partitions == 0) die("could not open topic", name);
    uint8_t *value = allocate(size, 1);
    for (int64_t i = 0; i < size; i++) value[i] = (uint8_t)((uint64_t)(i * i) * 2654435761U >> 16);
    int64_t *latency_ns = rate > 0 ? allocate(records, sizeof *latency_ns) : NULL;

    produce_run *run = &client->run;
    pthread_mutex_lock(&run->lock);
    run->acknowledged = run->failed = 0;
    run->rate = rate;
    run->latency_ns = latency_ns;
    run->start_ns = now_ns();
    pthread_mutex_unlock(&run->lock);

    int64_t sent = 0;
    int64_t patience_ms = -1;
    for (; sent < records; sent++) {
        if (rate > 0) {
            if ((patience_ms = stop_requested()) >= 0) break;
            sleep_until(due_ns(run, sent));
        }
        while (rd_kafka_produce(topic, (int32_t)(sent % partitions), 0, value, (size_t)size, NULL,
                                0, rate > 0 ? &latency_ns[sent] : NULL) != 0) {
            if (rd_kafka_last_error() != RD_KAFKA_RESP_ERR__QUEUE_FULL)
                die("could not produce", rd_kafka_err2str(rd_kafka_last_error()));
            sleep_until(now_ns() + 2000000); /* Cheaper than a wake-up for each freed slot. */
        }
    }
    if (rate == 0) rd_kafka_flush(client->kafka, STALL_MS_MAX); /* Cuts the last linger short. */
    await_answers(run, sent, patience_ms >= 0 ? patience_ms : STALL_MS_MAX);
    print_run(run, sent);
    if (rd_kafka_flush(client->kafka, STALL_MS_MAX) != RD_KAFKA_RESP_ERR_NO_ERROR)
        die("could not produce", "records are still unanswered");
    free(latency_ns);
    free(value);
    rd_kafka_topic_destroy(topic);
}

static void consume(rd_kafka_t *kafka, const char *name, int64_t partitions, int64_t records) {
    rd_kafka_topic_t *topic = rd_kafka_topic_new(kafka, name, NULL);
    if (topic == NULL) die("could not open topic", name);
    rd_kafka_queue_t *queue = rd_kafka_queue_new(kafka);
    int64_t start = now_ns();
    for (int32_t partition = 0; partition < partitions; partition++)
        if (rd_kafka_consume_start_queue(topic, partition, 0, queue) != 0)
            die("could not consume", rd_kafka_err2str(rd_kafka_last_error()));

    int64_t received = 0;
    int64_t bytes = 0;
    int64_t progress = start;
    while (received < records && now_ns() - progress < STALL_MS_MAX * INT64_C(1000000)) {
        rd_kafka_message_t *messages[CONSUME_BATCH];
        size_t wanted = records - received < CONSUME_BATCH ? records - received : CONSUME_BATCH;
        ssize_t count = rd_kafka_consume_batch_queue(queue, 100, messages, wanted);
        for (ssize_t i = 0; i < count; i++) {
            if (messages[i]->err != RD_KAFKA_RESP_ERR_NO_ERROR)
                die("could not consume", rd_kafka_message_errstr(messages[i]));
            received++;
            bytes += (int64_t)messages[i]->len;
            rd_kafka_message_destroy(messages[i]);
        }
        if (count > 0) progress = now_ns();
    }
    double seconds = (double)(now_ns() - start) / 1e9;
    for (int32_t partition = 0; partition < partitions; partition++)
        rd_kafka_consume_stop(topic, partition);
    rd_kafka_queue_destroy(queue);
    rd_kafka_topic_destroy(topic);
    printf("{\"records\": %" PRId64 ", \"bytes\": %" PRId64 ", \"seconds\": %.6f}\n", received,
           bytes, seconds);
}

static rd_kafka_t *open_client(bool producer, char **settings, produce_run *run) {
    char why[512];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    for (; *settings != NULL; settings++) {
        char *value = strchr(*settings, '=');
        if (value == NULL) die("not a key=value setting", *settings);
        *value++ = '\0';
        if (rd_kafka_conf_set(conf, *settings, value, why, sizeof why) != RD_KAFKA_CONF_OK)
            die("bad setting", why);
    }
    rd_kafka_conf_set_opaque(conf, run);
    if (producer) rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    rd_kafka_t *kafka =
        rd_kafka_new(producer ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER, conf, why, sizeof why);
    if (kafka == NULL) die("could not start the client", why);
    return kafka;
}

int main(int argc, char **argv) {
    if (argc < 2) die("usage", "load producer|consumer [key=value]...");
    bool producer = strcmp(argv[1], "producer") == 0;
    load_client client = {.run = {.lock = PTHREAD_MUTEX_INITIALIZER}};
    client.kafka = open_client(producer, argv + 2, &client.run);
    pthread_t reporter;
    if (pthread_create(&reporter, NULL, report_deliveries, &client) != 0)
        die("could not start", "no thread");
    prctl(PR_SET_TIMERSLACK, 1);           /* The default would add 50 us to every latency. */
    (void)setvbuf(stdin, NULL, _IONBF, 0); /* So that poll() sees every unread command. */
    printf("{\"version\": \"%s\"}\n", rd_kafka_version_str());
    (void)fflush(stdout);

    char line[LINE_MAX_BYTES];
    char *words[WORDS_MAX];
    for (int count = read_words(line, words); count > 0; count = read_words(line, words)) {
        if (producer && count == 6 && strcmp(words[0], "produce") == 0)
            produce(&client, words[1], number(words[2]), number(words[3]), number(words[4]),
                    number(words[5]));
        else if (!producer && count == 4 && strcmp(words[0], "consume") == 0)
            consume(client.kafka, words[1], number(words[2]), number(words[3]));
        else
            die("bad command", words[0]);
        (void)fflush(stdout);
    }
    atomic_store(&client.closing, true);
    pthread_join(reporter, NULL);
    rd_kafka_destroy(client.kafka);
    return 0;
}
