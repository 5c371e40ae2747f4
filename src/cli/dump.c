/* `dump`: finds the files that its operands stand for. It opens nothing for writing. */
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "cli/commands.h"
#include "cli/dump_files.h"

static const cli_option records_option = {"records", .help = "Prints each batch's records too."};
static const cli_option verify_option = {"verify",
                                         .help = "Prints only each file's totals and problems."};
static const cli_option from_option = {"from", .value = "OFFSET", .max = INT64_MAX,
                                       .help = "Prints nothing before this offset."};
static const cli_option to_option = {"to", .value = "OFFSET", .max = INT64_MAX,
                                     .help = "Prints nothing after this offset."};

typedef void file_dumper(dump_folder *folder, const char *name);

static void dump_lone_segment(dump_folder *folder, const char *name) {
    dump_segment(folder, name, -1);
}

static bool is_numbered(const char *name, const char *suffix, int64_t *offset) {
    const char *rest = log_parse_numbered(name, offset);
    return rest != NULL && strcmp(rest, suffix) == 0;
}

/* NULL if the name is none that it knows. */
static file_dumper *dumper_for(const char *name) {
    int64_t base = 0;
    const char *suffix = log_parse_numbered(name, &base);
    if (log_has_suffix(name, LOG_DATA_SUFFIX) || log_has_suffix(name, LOG_DELETED_SUFFIX) ||
        log_has_suffix(name, LOG_QUARANTINE_SUFFIX))
        return dump_lone_segment;
    if (suffix != NULL && log_is_index_suffix(suffix)) return dump_index;
    if (log_has_suffix(name, LOG_SNAPSHOT_SUFFIX)) return dump_snapshot;
    return strcmp(name, LOG_JOURNAL_FILE) == 0 ? dump_markers : NULL;
}

/* The base of the first segment from that entry on, or -1. */
static int64_t first_base(const tm_fs_listing *listing, size_t from) {
    int64_t base = 0;
    for (size_t i = from; i < listing->entries.count; i++) {
        if (is_numbered(listing->entries.items[i].name, LOG_DATA_SUFFIX, &base)) return base;
    }
    return -1;
}

/* Prints the segments. To verify is to read the files beside them too. */
static void dump_partition(dump_options *options, log_folder place, const tm_fs_listing *listing) {
    dump_folder folder;
    dump_folder_open(&folder, options, place);
    for (size_t i = 0; i < listing->entries.count && !ferror(stdout); i++) {
        const char *name = listing->entries.items[i].name;
        file_dumper *dump = dumper_for(name);
        int64_t base = 0;
        if (is_numbered(name, LOG_DATA_SUFFIX, &base)) {
            dump_segment(&folder, name, first_base(listing, i + 1));
        } else if (strcmp(name, LOG_DAMAGED_FILE) == 0) {
            dump_damage_flag(&folder, name);
        } else if (dump != NULL && dump != dump_lone_segment && !options->report.lists_items) {
            dump(&folder, name);
        }
    }
    dump_folder_close(&folder);
}

static tm_rc dump_directory(dump_options *options, log_folder place, bool is_operand,
                            tm_error *err) {
    tm_fs_listing listing;
    TM_TRY(tm_fs_list(place.fs, place.path, &listing, err));
    tm_rc rc = TM_OK;
    if (first_base(&listing, 0) >= 0) {
        dump_partition(options, place, &listing);
    } else if (tm_fs_listing_find(&listing, LOG_TOPIC_ID_FILE) != NULL) {
        dump_begin_file(&options->report, place.path, "partition", "batches");
        dump_problem(&options->report, -1, -1, "the partition has no segment");
        dump_end_file(&options->report, json_object());
    } else if (is_operand && tm_fs_listing_find(&listing, "meta.properties") != NULL) {
        TM_EACH (entry, listing.entries.items, listing.entries.count) {
            if (rc != TM_OK || !entry->is_directory || log_has_suffix(entry->name, "-delete"))
                continue;
            char *path = tm_format("%s/%s", place.path, entry->name);
            rc = dump_directory(options, (log_folder){place.fs, path}, false, err);
            free(path);
        }
    } else if (is_operand) {
        rc =
            tm_fail(err, TM_NOT_FOUND, "it is neither a partition's directory nor one of log.dirs");
    }
    tm_fs_listing_free(&listing);
    return rc;
}

static tm_rc dump_file(dump_options *options, tm_fs *fs, const char *path, tm_error *err) {
    const char *slash = strrchr(path, '/'), *name = slash != NULL ? slash + 1 : path;
    file_dumper *dump = dumper_for(name);
    if (dump == NULL) {
        tm_fail(err, TM_UNSUPPORTED, "its name is not that of a file of a log");
        return tm_hint(
            err, "It reads *.log, *.quarantine, OFFSET.index, OFFSET.timeindex, OFFSET.txnindex, "
                 "*.snapshot and " LOG_JOURNAL_FILE ".");
    }
    dump_folder folder;
    dump_folder_open(&folder, options, (log_folder){fs, tm_path_parent(path)});
    dump(&folder, name);
    dump_folder_close(&folder);
    free(folder.folder.path);
    return TM_OK;
}

static tm_rc dump_path(dump_options *options, tm_fs *fs, const char *path, tm_error *err) {
    struct stat status;
    if (stat(path, &status) != 0) return tm_fail(err, TM_IO, "%s", strerror(errno));
    if (S_ISREG(status.st_mode)) return dump_file(options, fs, path, err);
    if (!S_ISDIR(status.st_mode)) return tm_fail(err, TM_UNSUPPORTED, "it is not a regular file");
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/') size--;
    log_folder place = {fs, tm_format("%.*s", (int)size, path)};
    tm_rc rc = dump_directory(options, place, true, err);
    free(place.path);
    return rc;
}

static tm_rc dump(cli_args *args, tm_error *err) {
    TM_TRY(cli_at_most_one(args, CLI_OPTIONS(&verify_option, &records_option), err));
    TM_TRY(cli_at_most_one(args, CLI_OPTIONS(&verify_option, &from_option), err));
    TM_TRY(cli_at_most_one(args, CLI_OPTIONS(&verify_option, &to_option), err));
    dump_options options = {.report = {.is_json = cli_has(args, &cli_json_option),
                                       .lists_items = !cli_has(args, &verify_option)},
                            .shows_records = cli_has(args, &records_option),
                            .from = cli_number(args, &from_option, 0),
                            .to = cli_number(args, &to_option, INT64_MAX)};
    if (options.from > options.to) return tm_fail(err, TM_INVALID, "--from is above --to");
    tm_fs *fs = tm_fs_posix_new_reader();
    tm_rc rc = TM_OK;
    TM_EACH (path, args->operands.items, args->operands.count) {
        if (rc == TM_OK && dump_path(&options, fs, *path, err) != TM_OK)
            rc = tm_wrap(err, "could not dump %s", cli_quote(args, *path));
    }
    tm_fs_posix_free(fs);
    if (rc != TM_OK) return rc;
    dump_finish(&options.report);
    int64_t problems = options.report.problem_count;
    if (problems == 0) return TM_OK;
    return tm_fail(err, TM_CORRUPT, "found %" PRId64 " problem%s", problems,
                   admin_plural(problems));
}

const cli_command cli_dump = {
    .name = "dump",
    .operands = "PATH...",
    .operand_min = 1,
    .operand_max = SIZE_MAX,
    .summary = "Prints or verifies a log's files, with no broker.",
    .details = "PATH is a file of a log, a partition's directory, or one of log.dirs. Whatever is "
               "read is checked, and any problem makes the exit status 1. Nothing is changed.",
    .examples = CLI_TEXTS("tidemark dump --verify tidemark-data",
                          "tidemark dump --records --from 120 --to 129 tidemark-data/orders-0"),
    .options =
        CLI_OPTIONS(&verify_option, &records_option, &from_option, &to_option, &cli_json_option),
    .run = dump,
};
