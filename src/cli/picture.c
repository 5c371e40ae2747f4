#include "cli/picture.h"

#include <inttypes.h>
#include <langinfo.h>
#include <locale.h>
#include <stdarg.h>
#include <unistd.h>

#include "cli/output.h"
#include "cli/terminal.h"

enum { BAR_MIN = 10, BAR_MAX = 60, BESIDE_BAR = 48, WINDOW_MIN = 20, FRAME_ROWS = 5 };

typedef struct {
    const char *committed, *uncommitted, *missing, *mark;
} glyphs;

typedef struct {
    tm_arena *arena;
    glyphs glyphs;
    bool on_screen, has_colours;
    int width; /* Of a bar. */
} canvas;

static const char green[] = "\033[32m", yellow[] = "\033[33m", red[] = "\033[31m",
                  bold[] = "\033[1m", plain[] = "\033[0m";

bool cli_picture_has_screen(void) {
    const char *kind = getenv("TERM");
    return isatty(STDOUT_FILENO) && (kind == NULL || strcmp(kind, "dumb") != 0);
}

/* The other screen, with no cursor, and long lines cut rather than wrapped. */
void cli_picture_take_screen(void) {
    fputs("\033[?1049h\033[?25l\033[?7l", stdout);
}

void cli_picture_leave_screen(void) {
    fputs("\033[?7h\033[?25h\033[?1049l", stdout);
}

static glyphs choose_glyphs(void) {
    locale_t user = newlocale(LC_CTYPE_MASK, "", NULL);
    bool has_unicode = user != NULL && strcmp(nl_langinfo_l(CODESET, user), "UTF-8") == 0;
    if (user != NULL) freelocale(user);
    return has_unicode ? (glyphs){"█", "▒", "·", "│"} : (glyphs){"#", "+", ".", "|"};
}

static const char *paint(const canvas *c, const char *colour) {
    return c->has_colours ? colour : "";
}

static TM_PRINTF(2, 3) void end_line(const canvas *c, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
    printf("%s%s\n", paint(c, plain), c->on_screen ? "\033[K" : "");
}

static int64_t end_of(const json_t *partition, const char *broker) {
    return cli_field_number(json_object_get(partition, "log_end_offsets"), broker);
}

/* The offsets that the bars span: the end of the log, so that a lag of a few records shows. */
typedef struct {
    int64_t left, right, high_watermark;
} window;

static window window_of(const json_t *partition) {
    int64_t high_watermark = cli_field_number(partition, "high_watermark");
    int64_t least = high_watermark >= 0 ? high_watermark : INT64_MAX;
    int64_t most = tm_max(high_watermark, 0);
    const char *broker = NULL;
    json_t *end = NULL;
    json_object_foreach (json_object_get(partition, "log_end_offsets"), broker, end) {
        if (!json_is_integer(end)) continue;
        least = tm_min(least, json_integer_value(end));
        most = tm_max(most, json_integer_value(end));
    }
    int64_t reach = tm_max(2 * tm_min(most - tm_min(least, most), INT64_MAX / 2), WINDOW_MIN);
    int64_t start = tm_min(tm_max(cli_field_number(partition, "log_start_offset"), 0), most);
    return (window){tm_max(most - reach, start), most, high_watermark};
}

/* Only the very end of the window reaches the last column. */
static int column_of(const canvas *c, window view, int64_t offset) {
    if (offset <= view.left) return 0;
    if (offset >= view.right) return c->width;
    double share = (double)(offset - view.left) / (double)(view.right - view.left);
    return (int)tm_min((int64_t)(share * c->width), c->width - 1);
}

static void draw_bar(const canvas *c, window view, int64_t end) {
    int filled = column_of(c, view, end);
    int line = view.high_watermark >= 0 ? column_of(c, view, view.high_watermark) : -1;
    const char *colour = NULL;
    for (int column = 0; column <= c->width; column++) {
        if (column == line) printf("%s%s", paint(c, colour = plain), c->glyphs.mark);
        if (column == c->width) break;
        const char *wanted = column < line ? green : yellow;
        const char *glyph = column < line ? c->glyphs.committed : c->glyphs.uncommitted;
        if (column >= filled) wanted = plain;
        printf("%s%s", wanted != colour ? paint(c, wanted) : "",
               column < filled ? glyph : c->glyphs.missing);
        colour = wanted;
    }
    fputs(paint(c, plain), stdout);
}

static void draw_replica(const canvas *c, const json_t *partition, const json_t *id, window view) {
    const char *broker = cli_show(c->arena, id);
    const char *role = "out";
    const json_t *isr = json_object_get(partition, "isr");
    for (size_t i = 0; i < json_array_size(isr); i++) {
        if (json_equal(json_array_get(isr, i), id)) role = "in sync";
    }
    bool is_out = strcmp(role, "out") == 0;
    if (json_equal(json_object_get(partition, "leader"), id)) role = "leader";
    int64_t end = end_of(partition, broker);
    printf("  %3s %s%-7s%s ", broker, paint(c, is_out ? red : plain), role, paint(c, plain));
    draw_bar(c, view, end);
    const json_t *why = json_object_get(json_object_get(partition, "out_of_sync"), broker);
    const char *note = why != NULL ? cli_show_field(c->arena, why, "text") : "";
    if (!is_out && end >= 0 && end == view.high_watermark && end < view.right)
        note = "holds the HW back";
    end_line(c, " LEO %s%s%s%s", end >= 0 ? tm_arena_format(c->arena, "%" PRId64, end).data : "?",
             paint(c, is_out ? red : yellow), *note != '\0' ? "  " : "", note);
}

static bool is_in_trouble(const json_t *partition) {
    return strcmp(json_string_value(json_object_get(partition, "status")), "ok") != 0;
}

static void draw_partition(const canvas *c, const json_t *partition) {
    window view = window_of(partition);
    const json_t *trouble = json_object_get(partition, "trouble");
    end_line(c, "%sPartition %s%s  HW %s  epoch %s  bars from %" PRId64 "  %s%s", paint(c, bold),
             cli_show_field(c->arena, partition, "partition"), paint(c, plain),
             cli_show_field(c->arena, partition, "high_watermark"),
             cli_show_field(c->arena, partition, "leader_epoch"), view.left,
             paint(c, is_in_trouble(partition) ? red : green),
             json_is_string(trouble) ? cli_show(c->arena, trouble)
                                     : cli_show_field(c->arena, partition, "status"));
    const json_t *replicas = json_object_get(partition, "replicas");
    for (size_t i = 0; i < json_array_size(replicas); i++)
        draw_replica(c, partition, json_array_get(replicas, i), view);
    end_line(c, "%s", "");
}

/* Returns how many did not fit. */
static size_t draw_partitions(const canvas *c, const json_t *partitions, int64_t rows) {
    size_t count = json_array_size(partitions);
    size_t left_out = count;
    bool *is_shown = TM_ARENA_NEW(c->arena, bool, count);
    for (int round = 0; round < 2; round++) { /* Those in trouble choose first. */
        for (size_t i = 0; i < count; i++) {
            const json_t *partition = json_array_get(partitions, i);
            int64_t needed = (int64_t)json_array_size(json_object_get(partition, "replicas")) + 2;
            if (is_in_trouble(partition) != (round == 0) || (needed > rows && left_out < count))
                continue;
            is_shown[i] = true;
            rows -= needed;
            left_out--;
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (is_shown[i]) draw_partition(c, json_array_get(partitions, i));
    }
    return left_out;
}

void cli_picture_draw(const cli_picture *picture, bool on_screen, tm_arena *arena) {
    cli_terminal_size size = cli_terminal_size_of(STDOUT_FILENO);
    const char *no_colour = getenv("NO_COLOR");
    canvas c = {arena, choose_glyphs(), on_screen,
                on_screen && (no_colour == NULL || *no_colour == '\0'),
                (int)tm_min(tm_max(size.columns - BESIDE_BAR, BAR_MIN), BAR_MAX)};
    size_t event_count = json_array_size(picture->events);
    size_t events = on_screen ? tm_min_size(event_count, (size_t)size.rows / 5) : event_count;
    if (on_screen) fputs("\033[H", stdout);
    end_line(&c, "%sTopic %s", paint(&c, bold), cli_show_field(arena, picture->topic, "name"));
    end_line(&c, "%s readable  %s high watermark (HW)  %s not yet on every in-sync replica",
             c.glyphs.committed, c.glyphs.mark, c.glyphs.uncommitted);
    end_line(&c, "%s%s%s", paint(&c, red), picture->trouble != NULL ? "Out of date: " : "",
             picture->trouble != NULL ? picture->trouble : "");
    size_t left_out =
        draw_partitions(&c, json_object_get(picture->topic, "partitions"),
                        on_screen ? size.rows - FRAME_ROWS - (int64_t)events : INT64_MAX);
    if (left_out > 0) end_line(&c, "%zu more; --partition shows any one.", left_out);
    for (size_t i = event_count - events; i < event_count; i++)
        end_line(&c, "%s", json_string_value(json_array_get(picture->events, i)));
    if (on_screen) fputs("\033[J", stdout);
    if (!on_screen && events > 0) putchar('\n');
}
