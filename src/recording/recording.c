// The tables and series of a recording in memory.
#include "recording/recording.h"

#include <math.h>
#include <stdlib.h>

struct table *recording_add_table(struct recording *recording, const char *name, int64_t period_ns,
                                  const struct channels *channels) {
    struct table table = {.name = string_copy(name),
                          .period_ns = period_ns,
                          .columns = alloc_zeroed(channels->count, sizeof(struct samples))};
    for (size_t i = 0; i < channels->count; i++)
        ARRAY_PUSH(&table.channels, channel_copy(&channels->items[i]));
    ARRAY_PUSH(&recording->tables, table);
    return ARRAY_LAST(&recording->tables);
}

void table_reserve(struct table *table, size_t rows) {
    table->t_ns = alloc_reserve(table->t_ns, rows, &table->capacity, sizeof(int64_t));
    size_t loose = rows - (table->channels.count ? table->columns[0].packed_rows : 0);
    if (loose <= table->loose_capacity)
        return;
    table->loose_capacity = loose + loose / 2 + 4;
    for (size_t i = 0; i < table->channels.count; i++)
        table->columns[i].rest =
            alloc_resize(table->columns[i].rest, table->loose_capacity, sizeof(double));
}

double *series_detach(struct series *series) {
    double *values = alloc_resize(NULL, series->count + 1, sizeof *values);
    samples_copy(&series->samples, 0, series->count, values);
    series->samples = (struct samples){.rest = values};
    return values;
}

void table_unpack(struct table *table) {
    for (size_t i = 0; i < table->channels.count; i++) {
        struct series series = table_series(table, i);
        series_detach(&series);
        samples_free(&table->columns[i]);
        table->columns[i] = series.samples;
    }
    table->loose_capacity = table->rows;
}

void table_add_row(struct table *table, int64_t t_ns, const double *values) {
    table_reserve(table, table->rows + 1);
    table->t_ns[table->rows] = t_ns;
    for (size_t i = 0; i < table->channels.count; i++)
        table->columns[i].rest[table->rows - table->columns[i].packed_rows] = values[i];
    table->rows++;
}

struct series table_series(const struct table *table, size_t column) {
    return (struct series){&table->channels.items[column],
                           table->t_ns,
                           table->columns[column],
                           table->rows,
                           table->period_ns,
                           table};
}

bool table_row_is_empty(const struct table *table, size_t row) {
    for (size_t i = 0; i < table->channels.count; i++)
        if (!isnan(samples_at(&table->columns[i], row)))
            return false;
    return true;
}

const struct samples *table_awake(const struct table *table) {
    for (size_t i = 0; i < table->channels.count; i++)
        if (string_ends(table->channels.items[i].name, "." QUANTITY_AWAKE))
            return &table->columns[i];
    return NULL;
}

bool recording_series_at(const struct recording *recording, size_t index, struct series *series) {
    for (size_t i = 0; i < recording->tables.count; i++) {
        const struct table *table = &recording->tables.items[i];
        if (index < table->channels.count) {
            *series = table_series(table, index);
            return true;
        }
        index -= table->channels.count;
    }
    return false;
}

struct series recording_series(const struct recording *recording, const char *channel_name) {
    for (size_t i = 0; i < recording->tables.count; i++) {
        const struct table *table = &recording->tables.items[i];
        for (size_t column = 0; column < table->channels.count; column++)
            if (string_equal(table->channels.items[column].name, channel_name))
                return table_series(table, column);
    }
    return (struct series){0};
}

size_t recording_readings(const struct recording *recording) {
    size_t readings = 0;
    for (size_t i = 0; i < recording->tables.count; i++)
        readings += recording->tables.items[i].rows * recording->tables.items[i].channels.count;
    return readings;
}

double series_latest(const struct series *series) {
    for (size_t i = series->count; i-- > 0;)
        if (!isnan(series_at(series, i)))
            return series_at(series, i);
    return NAN;
}

bool series_has_reading(const struct series *series) {
    return !isnan(series_latest(series));
}

size_t series_seek(const struct series *series, int64_t t_ns) {
    size_t low = 0, high = series->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (series->t_ns[middle] < t_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool recording_has_succeeded(const struct recording *recording) {
    return recording->has_exited && !(recording->exit_code > 0) &&
           !json_true_at(json_object_get(recording->run, "exit"), "timed_out") &&
           !background_has_work(recording);
}

double recording_given_tokens(const struct recording *recording) {
    const struct settings *settings = &recording->settings;
    bool is_believed = settings->tokens_are_sure || recording_has_succeeded(recording);
    return settings->tokens > 0 && is_believed ? settings->tokens : NAN;
}

bool recording_is_complete(const struct recording *recording) {
    return recording->was_finished && recording->cut_files.count == 0 &&
           !json_text_at(recording->run, "write_error");
}

const json_t *recording_soak_plan(const struct recording *recording) {
    const json_t *plan = json_object_get(recording->run, "soak");
    return json_is_object(plan) ? plan : NULL;
}

void recording_free(struct recording *recording) {
    for (size_t i = 0; i < recording->tables.count; i++) {
        struct table *table = &recording->tables.items[i];
        for (size_t column = 0; column < table->channels.count; column++)
            samples_free(&table->columns[column]);
        free(table->columns);
        free(table->t_ns);
        free(table->name);
        channels_free(&table->channels);
    }

    for (size_t i = 0; i < recording->lines.count; i++)
        free(recording->lines.items[i].text);
    free(recording->tables.items);
    free(recording->lines.items);
    free(recording->pauses.items);
    free(recording->resumes.items);
    requests_free(&recording->requests);
    free(recording->tests.items);
    predictions_free(&recording->predictions);
    predictions_free(&recording->reference_predictions);
    json_decref(recording->run);
    json_decref(recording->snapshots);
    strings_free(&recording->command);
    strings_free(&recording->cut_files);
    settings_free(&recording->settings);
    absences_free(&recording->absences);
}
