// Tells how the model got into memory.

#include <math.h>

#include "analysis/readings.h"
#include "base/units.h"

double model_size_bytes(const struct recording *recording) {
    const json_t *models = json_object_get(recording->run, "models");
    double sum_bytes = json_array_size(models) ? 0 : NAN;
    for (size_t i = 0; i < json_array_size(models); i++)
        sum_bytes += json_number_at(json_array_get(models, i), "size_bytes");
    return sum_bytes;
}

// Counts each rise: a model larger than memory passes through the cache without ever filling it.
static double bytes_entering_cache(const struct summary *summary) {
    struct series series = recording_series(summary->recording, CHANNEL_MODEL_RESIDENT);
    double entered_bytes = 0;
    for (size_t i = series_seek(&series, summary->window.from_ns); i < series.count; i++)
        entered_bytes += i ? fmax(0, series_at(&series, i) - series_at(&series, i - 1)) : 0;
    return entered_bytes;
}

static enum model_reading classify(const struct summary *summary, double size_bytes,
                                   double cached_bytes, double entered_bytes) {
    const struct figures *total = &summary->total.figures;
    double slight_bytes = fmin(size_bytes / 10, 8 * MIB); // less is no sign of reading the model

    // Reads that filled the cache with something else were the program's own libraries and data.
    double bypassed_bytes = total->read_bytes - fmax(entered_bytes, total->peak_cached_delta_bytes);

    // With memory full, pages come and go between our readings; the faults still show them.
    bool is_paging =
        cached_bytes < size_bytes - slight_bytes &&
        total->peak_model_resident_bytes > slight_bytes &&
        (total->major_faults * 16 * MIB > total->read_bytes || entered_bytes > slight_bytes);
    if (entered_bytes > slight_bytes && entered_bytes > bypassed_bytes / 10)
        return MODEL_BUFFERED;
    if (bypassed_bytes > fmax(slight_bytes, cached_bytes / 2))
        return is_paging ? MODEL_BUFFERED : MODEL_DIRECT;

    // A mapping that came and went between two readings shows only in the high-water mark.
    double touched_bytes = fmax(total->rchar_bytes, total->peak_rss_file_bytes);
    if (!summary->recording->subject.is_outside) // a server may have loaded it long ago
        touched_bytes = fmax(touched_bytes, total->rss_high_water_bytes);

    if (cached_bytes > slight_bytes)
        return touched_bytes > fmin(cached_bytes / 4, 64 * MIB) ? MODEL_FROM_CACHE : MODEL_UNREAD;
    if (total->read_bytes > slight_bytes && entered_bytes == 0 &&
        total->rchar_bytes > total->read_bytes / 2)
        return MODEL_DIRECT; // other programs filled the cache meanwhile
    return entered_bytes > 0 ? MODEL_BUFFERED : MODEL_UNREAD;
}

void model_reading_judge(struct summary *summary) {
    const struct figures *total = &summary->total.figures;
    double size_bytes = model_size_bytes(summary->recording);
    double cached_bytes = readings_at_start(summary, CHANNEL_MODEL_RESIDENT);
    if (!(size_bytes > 0) || isnan(cached_bytes + total->read_bytes + total->model_resident_bytes))
        return;

    double entered_bytes = bytes_entering_cache(summary);
    summary->model_reading = classify(summary, size_bytes, cached_bytes, entered_bytes);

    struct shown read = show_bytes(total->read_bytes);
    struct text text = {0};
    if (summary->model_reading == MODEL_FROM_CACHE)
        text_add(&text, "read from the cache");
    else if (summary->model_reading == MODEL_BUFFERED)
        text_addf(&text, "buffered from disk (%s read)", read.text);
    else if (summary->model_reading == MODEL_DIRECT)
        text_addf(&text, "read from disk, bypassing the cache (%s read)", read.text);
    else
        text_add(&text, "not seen to be read");

    if (summary->model_reading == MODEL_BUFFERED && entered_bytes < total->read_bytes / 2)
        text_addf(&text, ", of which %s were seen to enter its cache",
                  show_bytes(entered_bytes).text);
    if (summary->model_reading >= MODEL_BUFFERED &&
        total->read_bytes > 1.5 * size_bytes + 256 * MIB)
        text_addf(&text, ", %s times its size", show_number(total->read_bytes / size_bytes).text);
    text_addf(&text, "; %.0f%% cached at the start, %.0f%% at the end",
              100 * cached_bytes / size_bytes, 100 * total->model_resident_bytes / size_bytes);
    summary->model_reading_text = text.data;
}
