#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "admin/report.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/picture.h"

enum { LOOK_MS = 2500, STEP_MS = 20, EVENTS_KEPT = 8 };

/* clang-format off */
static const cli_option partition_option = {"partition", 'p', "N", .min = 0, .max = INT32_MAX,
    .help = "Shows only this partition."};
static const cli_option interval_option = {"interval-ms", .value = "MS", .initial = "250", .min = 10, .max = 3600000,
    .help = "The pause between two looks."};
static const cli_option once_option = {"once", .help = "Prints one picture, and ends."};
static const cli_option json_option = {"json",
    .help = "Prints what `topic describe --json` does, a line for each change."};
/* clang-format on */

typedef struct {
    cli_args *args;
    bool is_on_screen;
    cli_picture picture;
    char trouble[sizeof((tm_error){0}).message]; /* Why the last look failed, or empty. */
} watcher;

static tm_rc look(const cli_args *args, admin_client *admin, json_t **out, tm_error *err) {
    const char *name = args->operands.items[0];
    int64_t index = cli_number(args, &partition_option, -1);
    if (index < 0) return admin_report_topic(admin, name, false, out, err);
    json_t *partition = NULL;
    TM_TRY(admin_report_partition(admin, name, (int32_t)index, &partition, err));
    *out = json_pack("{ss s[o]}", "name", name, "partitions", partition);
    return TM_OK;
}

static void add_event(watcher *w, const json_t *partition, const char *what, tm_arena *arena) {
    char clock[16];
    struct tm local;
    time_t now = time(NULL);
    (void)strftime(clock, sizeof clock, "%T", localtime_r(&now, &local));
    json_array_append_new(w->picture.events,
                          json_sprintf("%s  partition %s: %s", clock,
                                       cli_show_field(arena, partition, "partition"), what));
    if (json_array_size(w->picture.events) > EVENTS_KEPT) json_array_remove(w->picture.events, 0);
}

static void note_changes(watcher *w, const json_t *before, const json_t *after, tm_arena *arena) {
    static const char *const watched[][2] = {
        {"leader", "leader"}, {"replicas", "replicas"}, {"isr", "ISR"}};
    for (size_t i = 0; i < tm_min_size(json_array_size(before), json_array_size(after)); i++) {
        const json_t *now = json_array_get(after, i);
        TM_EACH (field, watched, TM_COUNT(watched)) {
            const json_t *was = json_object_get(json_array_get(before, i), (*field)[0]);
            const json_t *is = json_object_get(now, (*field)[0]);
            if (json_equal(was, is)) continue;
            add_event(w, now,
                      tm_arena_format(arena, "%s %s -> %s", (*field)[1], cli_show(arena, was),
                                      cli_show(arena, is))
                          .data,
                      arena);
        }
    }
}

static void draw(watcher *w, tm_arena *arena) {
    if (cli_has(w->args, &json_option)) {
        cli_print_json(w->picture.topic);
        return;
    }
    w->picture.trouble = w->trouble[0] != '\0' ? w->trouble : NULL;
    cli_picture_draw(&w->picture, w->is_on_screen, arena);
}

/* Takes `topic`, which is NULL after a look that failed with `err`. */
static void update(watcher *w, json_t *topic, const tm_error *err, tm_arena *arena) {
    bool has_changed = false;
    if (topic != NULL) {
        has_changed = w->trouble[0] != '\0' || !json_equal(topic, w->picture.topic);
        note_changes(w, json_object_get(w->picture.topic, "partitions"),
                     json_object_get(topic, "partitions"), arena);
        json_decref(w->picture.topic);
        w->picture.topic = topic;
        w->trouble[0] = '\0';
    } else {
        if (w->trouble[0] == '\0' && !w->is_on_screen) cli_warn("still trying: %s", err->message);
        memcpy(w->trouble, err->message, sizeof w->trouble);
    }
    if (has_changed || w->is_on_screen) draw(w, arena);
    (void)fflush(stdout);
}

static void pause_for(int64_t ms) {
    for (int64_t end_ms = admin_now_ms() + ms; cli_interrupts() == 0 && admin_now_ms() < end_ms;)
        usleep((useconds_t)tm_min(tm_max(end_ms - admin_now_ms(), 0), STEP_MS) * 1000);
}

static tm_rc follow(watcher *w, admin_client *admin, tm_error *err) {
    tm_rc rc = TM_OK;
    while (rc != TM_NOT_FOUND && !ferror(stdout)) {
        pause_for(cli_number(w->args, &interval_option, 0));
        if (cli_interrupts() > 0) return TM_OK;
        tm_arena scratch = {0};
        admin_client brief = admin_borrow(admin, &scratch, LOOK_MS);
        json_t *topic = NULL;
        rc = look(w->args, &brief, &topic, err);
        if (rc != TM_NOT_FOUND) update(w, topic, err, &scratch);
        tm_arena_free(&scratch);
    }
    return rc == TM_NOT_FOUND ? rc : TM_OK;
}

static tm_rc watch(cli_args *args, admin_client *admin, tm_error *err) {
    json_t *topic = NULL;
    TM_TRY(look(args, admin, &topic, err));
    bool follows = !cli_has(args, &once_option);
    watcher w = {.args = args,
                 .is_on_screen =
                     follows && !cli_has(args, &json_option) && cli_picture_has_screen(),
                 .picture.events = json_array()};
    cli_interrupts_catch();
    if (w.is_on_screen) cli_picture_take_screen();
    update(&w, topic, err, &args->arena);
    tm_rc rc = follows ? follow(&w, admin, err) : TM_OK;
    if (w.is_on_screen) cli_picture_leave_screen();
    json_decref(w.picture.topic);
    json_decref(w.picture.events);
    return rc;
}

const cli_command cli_watch = {
    .name = "watch",
    .operands = "TOPIC",
    .operand_min = 1,
    .operand_max = 1,
    .summary = "Draws each replica's log and the high watermark, live, until Ctrl-C.",
    .details = "Partitions in trouble come first when not all fit. A pipe or a file gets a picture "
               "for each change.",
    .examples = CLI_TEXTS("tidemark watch orders", "tidemark watch orders --partition 3"),
    .options = CLI_OPTIONS(&partition_option, &interval_option, &once_option, &json_option,
                           CLI_CLUSTER_OPTIONS, &cli_timeout_option),
    .run_connected = watch,
};
