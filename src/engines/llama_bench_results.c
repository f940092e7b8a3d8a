// Reads llama-bench's results in any of its five formats.
#include "engines/llama.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/parse/csv_table.h"
#include "engines/timings.h"

// From the poorest to the richest.
enum format { MARKDOWN, CSV, SQL, JSON, JSON_LINES, FORMATS };

struct stream_reader {
    struct bench_results results[FORMATS];
    struct strings csv_header, markdown_header;
    struct text open_object; // of -o json
    int64_t opened_ns;
};

// The text formats give every value as a string.
static double number_at(const json_t *fields, const char *key) {
    const char *text = json_text_at(fields, key);
    return text ? number_after(text, "") : json_number_at(fields, key);
}

static void add_result(struct bench_results *results, json_t *fields, int64_t t_ns) {
    struct bench_result result = {.t_ns = t_ns,
                                  .n_prompt = number_at(fields, "n_prompt"),
                                  .n_gen = number_at(fields, "n_gen"),
                                  .n_depth = fmax(0, number_at(fields, "n_depth")),
                                  .mean_ns = number_at(fields, "avg_ns"),
                                  .fields = fields};

    // With 2>&1 the record that we asked for can follow the user's own.
    bool is_echo = results->count && json_equal(ARRAY_LAST(results)->fields, fields);
    if (is_echo || !(result.n_prompt + result.n_gen > 0) || !(result.mean_ns > 0)) {
        results->unread += !is_echo;
        json_decref(fields);
        return;
    }

    size_t index;
    json_t *sample;
    json_array_foreach (json_object_get(fields, "samples_ns"), index, sample)
        ARRAY_PUSH(&result.samples_ns, fmax(0, json_number_value(sample)));
    ARRAY_PUSH(results, result);
}

// Some builds' header lacks a setting, and a quote in a path adds a cell. The counts and timings
// come last, so they are then matched from the end.
static json_t *zip(const struct strings *keys, const struct strings *values) {
    json_t *fields = json_object();
    size_t first = 0;
    while (keys->count != values->count && first < keys->count &&
           !string_equal(keys->items[first], "n_prompt"))
        first++;
    for (size_t i = first; keys->count - first <= values->count && i < keys->count; i++)
        json_put_text(fields, keys->items[i], values->items[values->count - (keys->count - i)]);

    // A row that was cut short has too few cells as well, and then its last ones are others.
    const char *time = json_text_at(fields, "test_time");
    if (keys->count != values->count && time && !strchr(time, 'T'))
        json_object_clear(fields);
    return fields;
}

// A model's path need not be UTF-8, and Jansson takes nothing else.
static json_t *parse_object(const char *text) {
    json_t *repaired = json_of_text(text);
    json_t *fields = json_loads(json_string_value(repaired), JSON_DISABLE_EOF_CHECK, NULL);
    json_decref(repaired);
    return fields;
}

// One object at a time, since a failed run leaves the array unclosed.
static void take_json(struct stream_reader *reader, const char *line, int64_t t_ns) {
    line = string_skip_blanks(line);
    if (string_equal(line, "{")) {
        text_clear(&reader->open_object);
        reader->opened_ns = t_ns;
    } else if (reader->open_object.length == 0) {
        return;
    }

    if (*line && strchr("{}\"]0123456789", *line)) // not a backend's chatter
        text_add(&reader->open_object, line);

    if (*line == '}') {
        add_result(&reader->results[JSON], parse_object(reader->open_object.data),
                   reader->opened_ns);
        text_clear(&reader->open_object);
    }
}

static void take_csv(struct stream_reader *reader, const char *line, int64_t t_ns) {
    struct strings cells = {0};
    csv_split(line, ',', '"', *line == '"' ? &cells : &reader->csv_header);
    if (*line == '"')
        add_result(&reader->results[CSV], zip(&reader->csv_header, &cells), t_ns);
    strings_free(&cells);
}

static void split_sql_list(const char *from, const char *to, struct strings *cells) {
    char *list = string_slice(from, (size_t)(to - from));
    csv_split(list, ',', '\'', cells);
    free(list);
}

// INSERT INTO test (a, b) VALUES ('1', '2');
static void take_sql(struct stream_reader *reader, const char *line, int64_t t_ns) {
    static const char MIDDLE[] = ") VALUES (";
    const char *open = strchr(line, '('), *middle = strstr(line, MIDDLE),
               *close = strrchr(line, ')');
    if (!open || !middle || open > middle || close < middle + strlen(MIDDLE)) {
        reader->results[SQL].unread++;
        return;
    }

    struct strings keys = {0}, values = {0};
    split_sql_list(open + 1, middle, &keys);
    split_sql_list(middle + strlen(MIDDLE), close, &values);
    add_result(&reader->results[SQL], zip(&keys, &values), t_ns);
    strings_free(&keys);
    strings_free(&values);
}

// The test is "pp512", "tg 128", "pp16+tg4" or "tg128 @ d4096".
static void derive_from_row(json_t *fields) {
    const char *test = json_text_at(fields, "test");
    if (!test)
        return;
    double n_prompt = fmax(0, number_after(test, "pp")), n_gen = fmax(0, number_after(test, "tg"));
    json_put_number(fields, "n_prompt", n_prompt);
    json_put_number(fields, "n_gen", n_gen);
    json_put_number(fields, "n_depth", number_after(test, "@ d"));
    json_put_number(fields, "avg_ns", (n_prompt + n_gen) / number_at(fields, "t/s") * 1e9);
}

static void take_markdown(struct stream_reader *reader, const char *line, int64_t t_ns) {
    struct strings cells = {0};
    csv_split(line, '|', 0, &cells);
    if (strings_contain(&cells, "test") && strings_contain(&cells, "t/s")) {
        csv_split(line, '|', 0, &reader->markdown_header);
    } else if (reader->markdown_header.count && !strstr(line, "| ---")) {
        json_t *fields = zip(&reader->markdown_header, &cells);
        derive_from_row(fields);
        add_result(&reader->results[MARKDOWN], fields, t_ns);
    }
    strings_free(&cells);
}

static void take_line(struct stream_reader *reader, const char *line, int64_t t_ns) {
    const char *record = strstr(line, "{\"build_commit\"");
    take_json(reader, line, t_ns);
    if (record)
        add_result(&reader->results[JSON_LINES], parse_object(record), t_ns);
    else if (string_starts(line, "build_commit,") || (*line == '"' && reader->csv_header.count))
        take_csv(reader, line, t_ns);
    else if (string_starts(line, "INSERT INTO "))
        take_sql(reader, line, t_ns);
    else if (*line == '|')
        take_markdown(reader, line, t_ns);
}

void bench_results_read(const struct recording *recording, const struct timeline *timeline,
                        struct bench_results *results) {
    struct stream_reader readers[STREAM_COUNT] = {0};
    for (size_t i = 0; i < recording->lines.count; i++) {
        const struct output_line *line = &recording->lines.items[i];
        take_line(&readers[line->stream], line->text, timeline_time(timeline, line));
    }

    for (struct stream_reader *reader = readers; reader < readers + STREAM_COUNT; reader++) {
        reader->results[JSON].unread += reader->open_object.length > 0;
        strings_free(&reader->csv_header);
        strings_free(&reader->markdown_header);
        free(reader->open_object.data);
    }

    *results = (struct bench_results){0};
    for (enum format format = 0; format < FORMATS; format++) {
        for (enum stream_id stream = 0; stream < STREAM_COUNT; stream++) { // stderr is not buffered
            struct bench_results other = readers[stream].results[format];
            // A kill can fall between the two printings of the last result.
            if (other.count > 0 && other.count + 1 >= results->count) {
                readers[stream].results[format] = *results;
                *results = other;
            }
            bench_results_free(&readers[stream].results[format]);
        }
    }

    bench_results_name(recording, results);
}

void bench_results_free(struct bench_results *results) {
    for (size_t i = 0; i < results->count; i++) {
        free(results->items[i].name);
        free(results->items[i].samples_ns.items);
        json_decref(results->items[i].fields);
    }
    free(results->items);
}
