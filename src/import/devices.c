// Splits a sheet's rows by the device that they are of.
#include "import/devices.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "import/words.h"

// A pattern in the rows shows within ENOUGH_ROWS, so the slower tests stop there.
enum { MOST_DEVICES = 256, LARGEST_BURST = 64, ENOUGH_ROWS = 10000 };

#define HOST_WORDS "host hostname node machine server instance"
#define DEVICE_WORDS                                                                               \
    "device dev card uuid bus bdf pci serial socket package zone domain rail component sensor "    \
    "meter plug outlet psu channel entity accelerator adapter npu " HOST_WORDS
// Alone, these can also name a load, a row or a phase.
#define AMBIGUOUS_WORDS "gpu cpu index idx id name number num no nr label source model minor"

static bool looks_like_gpu(const char *cell) {
    return words_mention(cell, "gpu card cuda nvidia geforce rtx tesla radeon instinct") &&
           !names_other_quantity(cell);
}

enum evidence { NO_EVIDENCE, WEAK_EVIDENCE, CLEAR_EVIDENCE };

// Whether the column's name or first cell says that it names a device.
static enum evidence evidence_in(const struct sheet *sheet, size_t column) {
    const char *name = sheet_name(sheet, column), *cell = row_cell(&sheet->rows.items[0], column);
    if (string_starts(cell, "GPU-") || string_starts(cell, "00000000:") ||
        (words_all_among(cell, "gpu card") && strpbrk(cell, DIGITS)))
        return CLEAR_EVIDENCE;
    if (!words_all_among(name, DEVICE_WORDS " " AMBIGUOUS_WORDS) || strchr(name, '%') || !*cell)
        return NO_EVIDENCE;
    bool is_clear = words_mention(name, DEVICE_WORDS) || looks_like_gpu(cell) ||
                    (words_mention(name, "gpu") && !words_all_among(name, "gpu"));
    return is_clear ? CLEAR_EVIDENCE : WEAK_EVIDENCE;
}

// Whether a pause follows the `size` rows from `first` that is much longer than those among them.
static bool ends_in_pause(const struct sheet *sheet, size_t first, size_t size) {
    const struct row *rows = &sheet->rows.items[first];
    double inside_ns = (double)(rows[size - 1].t_ns - rows[0].t_ns);
    double pause_ns = (double)(rows[size].t_ns - rows[size - 1].t_ns);
    return pause_ns * fmin((double)size - 1, 7) > 2 * inside_ns;
}

// Finds a burst wherever it starts, as after a poll that lacks a row. It asks for a pause on both
// sides, because among so many starts one pause would come by chance.
static bool is_between_pauses(const struct sheet *sheet, size_t first, size_t size) {
    const struct row *rows = &sheet->rows.items[first];
    int64_t pause_ns = min_ns(rows[0].t_ns - rows[-1].t_ns, rows[size].t_ns - rows[size - 1].t_ns);
    return pause_ns > 3 * (rows[size - 1].t_ns - rows[0].t_ns);
}

// `is_regular` if every poll wrote that many rows.
static bool comes_in_bursts(const struct sheet *sheet, size_t size, bool *is_regular) {
    size_t polls = (sheet->rows.count - 1) / size, in_step = 0, apart = 0;
    for (size_t i = 0; i < polls; i++)
        in_step += ends_in_pause(sheet, i * size, size);

    // A busy logger blurs some polls: 80% show the bursts, and 95% that no poll lacks a row.
    *is_regular = 100 * in_step >= 95 * polls;
    if (10 * in_step >= 8 * polls)
        return true;

    size_t rows = min_size(sheet->rows.count, ENOUGH_ROWS);
    for (size_t first = 1; first + size < rows; first++)
        apart += is_between_pauses(sheet, first, size);
    return apart >= 3 && 10 * apart * size >= 6 * rows;
}

// How many rows each poll seems to have written.
static size_t burst_size(const struct sheet *sheet, bool *is_regular) {
    for (size_t size = 2; size <= LARGEST_BURST && 2 * size < sheet->rows.count; size++)
        if (comes_in_bursts(sheet, size, is_regular))
            return size;
    *is_regular = false;
    return 1;
}

// The first row that has the time of the one before it, or 0.
static size_t first_repeat(const struct sheet *sheet) {
    for (size_t i = 1; i < sheet->rows.count; i++)
        if (sheet->rows.items[i].t_ns == sheet->rows.items[i - 1].t_ns)
            return i;
    return 0;
}

// From the best to the worst. Clustered rows share a time or come in bursts.
enum disorder { IN_ORDER, CLUSTERED, GOES_BACK };

static enum disorder disorder_of(const struct sheet *sheet) {
    for (size_t i = 1; i < sheet->rows.count; i++)
        if (sheet->rows.items[i].t_ns < sheet->rows.items[i - 1].t_ns)
            return GOES_BACK;
    bool is_regular;
    return first_repeat(sheet) || burst_size(sheet, &is_regular) > 1 ? CLUSTERED : IN_ORDER;
}

// Without rows.
static struct device device_like(const struct device *model) {
    struct device device = {model->sheet, string_copy(model->column), string_copy(model->label),
                            string_copy(model->host), model->number};
    device.sheet.rows.items = NULL;
    device.sheet.rows.count = device.sheet.rows.capacity = 0;
    return device;
}

static void device_free(struct device *device) {
    free(device->sheet.rows.items);
    free(device->column);
    free(device->label);
    free(device->host);
}

// "3", "gpu3" and "cuda:3" have the index 3. A model's or a bus's number is none.
static long index_in(const char *cell) {
    const char *digits = cell + strcspn(cell, DIGITS);
    size_t count = strspn(digits, DIGITS);
    bool is_whole = !digits[count] || string_equal(digits + count, ".0");
    return count > 0 && count < 3 && is_whole ? strtol(digits, NULL, 10) : -1;
}

static void name_device(struct device *device, size_t column) {
    const char *name = sheet_name(&device->sheet, column);
    const char *cell = row_cell(&device->sheet.rows.items[0], column);
    if (words_mention(name, HOST_WORDS)) {
        string_replace(&device->host, string_copy(cell));
    } else {
        string_replace(&device->column, string_copy(name));
        string_replace(&device->label, string_copy(cell));
        device->number = index_in(cell);
    }
}

struct split {
    struct devices parts;
    size_t changes, turns; // rows of another device than the last; and of the one expected next
};

// False when there are too many parts.
static bool split_by(const struct device *whole, size_t column, struct split *split) {
    struct devices *parts = &split->parts;
    size_t follower[MOST_DEVICES] = {0}, previous = 0;
    for (size_t i = 0; i < whole->sheet.rows.count; i++) {
        const struct row *row = &whole->sheet.rows.items[i];
        size_t part = 0;
        while (part < parts->count &&
               !string_equal(row_cell(row, column),
                             row_cell(parts->items[part].sheet.rows.items, column)))
            part++;
        if (part == MOST_DEVICES)
            return false;

        bool is_new = part == parts->count;
        if (is_new)
            ARRAY_PUSH(parts, device_like(whole));
        ARRAY_PUSH(&parts->items[part].sheet.rows, *row);
        split->changes += part != previous;
        split->turns += part != previous && (is_new || follower[previous] == part);
        follower[previous] = part;
        previous = part;
    }

    for (size_t i = 0; i < parts->count; i++) {
        name_device(&parts->items[i], column);
        times_put_oldest_first(&parts->items[i].sheet);
    }
    return true;
}

// A column with the right name may still count rows, or label stretches of one device's log.
static bool shows_devices(const struct device *whole, size_t column, const struct split *split,
                          bool is_timed) {
    const struct sheet *sheet = &whole->sheet;
    size_t rows = sheet->rows.count, count = split->parts.count;
    bool is_clear = evidence_in(sheet, column) == CLEAR_EVIDENCE;
    if (count < 2 || rows < 2 * count - 1)
        return false;
    if (is_clear ? !is_timed || (split->changes > count && 10 * split->changes >= rows)
                 : 10 * split->turns >= 8 * (rows - 1))
        return true;

    // Runs that each count their time from 0 look like devices whose rows are grouped.
    enum disorder before = disorder_of(sheet), after = IN_ORDER;
    if (before == GOES_BACK && !is_clear && sheet->import->zero_unix_ns < 60 * SECOND &&
        !words_mention(sheet_name(sheet, column), "gpu index idx"))
        return false;

    for (size_t i = 0; i < count; i++) {
        enum disorder own = disorder_of(&split->parts.items[i].sheet);
        if (own > after)
            after = own;
    }
    return is_timed ? after < before : split->changes < count || 10 * split->changes >= 8 * rows;
}

// Puts the parts in the place of the device at `index`.
static void take_parts(struct devices *devices, size_t index, struct devices *parts) {
    ARRAY_RESERVE(devices, devices->count + parts->count);
    struct device *place = &devices->items[index];
    device_free(place);
    memmove(place + parts->count, place + 1, (devices->count - index - 1) * sizeof *place);
    for (size_t i = 0; i < parts->count; i++)
        place[i] = parts->items[i];
    devices->count += parts->count - 1;
    parts->count = 0;
}

// By the first column that shows several devices in this one. A host's GPUs take two such splits.
static bool split_once(struct devices *devices, size_t index, struct time_format format) {
    const struct device *whole = &devices->items[index];
    for (enum evidence evidence = CLEAR_EVIDENCE; evidence > NO_EVIDENCE; evidence--) {
        for (size_t column = 0; column < whole->sheet.csv.header.count; column++) {
            struct split split = {0};
            bool is_split = column != format.column &&
                            evidence_in(&whole->sheet, column) == evidence &&
                            split_by(whole, column, &split) &&
                            shows_devices(whole, column, &split, format.column != NO_COLUMN);

            if (is_split)
                take_parts(devices, index, &split.parts);
            devices_free(&split.parts);
            if (is_split)
                return true;
        }
    }
    return false;
}

static void split_round_robin(struct devices *devices, size_t index, size_t count) {
    const struct device *whole = &devices->items[index];
    struct devices parts = {0};
    for (size_t part = 0; part < count; part++) {
        ARRAY_PUSH(&parts, device_like(whole));
        for (size_t i = part; i < whole->sheet.rows.count; i += count)
            ARRAY_PUSH(&parts.items[part].sheet.rows, whole->sheet.rows.items[i]);
    }

    import_note(whole->sheet.import, "the rows come %zu at a time, and are read as %zu devices",
                count, count);
    take_parts(devices, index, &parts);
    devices_free(&parts);
}

// How many rows are written in one --interval.
static double rows_per_interval(const struct sheet *sheet, size_t size) {
    size_t ticks = 1;
    for (size_t i = 1; i < sheet->rows.count; i++)
        ticks += sheet->rows.items[i].t_ns != sheet->rows.items[i - 1].t_ns;
    double rows = size > 1 ? (double)size : (double)sheet->rows.count / (double)ticks;
    return (double)sheet->import->options->interval_ns * rows / times_usual_gap_ns(sheet, size);
}

// By a clock with fractions of a second, the first burst is too quick to be one device's readings.
static bool is_one_poll(const struct sheet *sheet, struct time_format format, size_t size) {
    const int64_t shortest_period_ns = 90 * MS; // just under the 100 ms of a quick logger
    const struct row *rows = sheet->rows.items;
    const char *time = row_cell(rows, format.column), *clock = strchr(time, ':');
    bool has_fractions = clock && strpbrk(clock, ".,");
    for (size_t i = 0; i < sheet->rows.count; i++)
        has_fractions |= rows[i].t_ns % SECOND != 0;
    return has_fractions &&
           rows[size - 1].t_ns - rows[0].t_ns < (int64_t)(size - 1) * shortest_period_ns;
}

// Whether some column has a GPU's model, which all of a machine's GPUs may share.
static bool names_model(const struct sheet *sheet) {
    for (size_t i = 0; i < sheet->csv.header.count; i++)
        if (evidence_in(sheet, i) && words_mention(sheet_name(sheet, i), "name model") &&
            looks_like_gpu(row_cell(&sheet->rows.items[0], i)))
            return true;
    return false;
}

static bool refuse_clusters(const struct sheet *sheet, struct time_format format, size_t size,
                            bool are_gpus, struct error *error) {
    const struct row *row = &sheet->rows.items[size > 1 ? 1 : first_repeat(sheet)];
    if (size > 1)
        error_set(error, "the rows come %zu at a time, as from %zu %s", size, size,
                  are_gpus ? "GPUs" : "devices");
    else
        error_set(error, "the time '%s' repeats", row_cell(row, format.column));

    const char *advice =
        "If none does, give the time between two readings of one device as the --interval";
    if (sheet->import->options->interval_ns)
        advice = "The --interval does not settle it, because the polls differ in their number of "
                 "rows or do not fit it";
    return FAIL_AT(sheet->import, row->line, error,
                   "%s, and no column is known to tell them apart. If one does, give it as the "
                   "--device-column. %s",
                   error->message, advice);
}

// Rows that share a time or come in bursts are of one device with a coarse clock, or of several
// without names. The --interval tells which: it says how many rows one device accounts for.
static bool split_clusters(struct devices *devices, size_t index, struct time_format format,
                           struct error *error) {
    const struct sheet *sheet = &devices->items[index].sheet;
    bool is_regular;
    size_t size = burst_size(sheet, &is_regular);
    if (!sheet->import->options->interval_ns) {
        if (size == 1 && format.repeats == REPEATS_KEPT)
            return true;
        if (!is_regular || !names_model(sheet) || !is_one_poll(sheet, format, size))
            return refuse_clusters(sheet, format, size, devices->are_gpus, error);
        split_round_robin(devices, index, size);
        return true;
    }

    double count = rows_per_interval(sheet, size);
    if (!(count >= 1.5))
        return true;
    if (!is_regular || count > LARGEST_BURST + 1 || fabs(count / round(count) - 1) > 0.2 ||
        size % (size_t)round(count))
        return refuse_clusters(sheet, format, size, devices->are_gpus, error);
    split_round_robin(devices, index, (size_t)round(count));
    return true;
}

// How much a row's watts differ from those `lag` rows above it, as a share of all the watts.
static double change_over(const struct sheet *sheet, size_t column, size_t lag) {
    double change = 0, sum = 0;
    for (size_t i = lag; i < sheet->rows.count && i < ENOUGH_ROWS; i++) {
        double watts = strtod(row_cell(&sheet->rows.items[i], column), NULL);
        change += fabs(watts - strtod(row_cell(&sheet->rows.items[i - lag], column), NULL));
        sum += watts;
    }
    return change / sum;
}

// Without times or indexes, GPUs of one model show only in watts that take turns.
static void split_untimed(struct devices *devices, size_t index) {
    const struct sheet *sheet = &devices->items[index].sheet;
    size_t column = 0, columns = sheet->csv.header.count;
    while (column < columns && !names_power(sheet_name(sheet, column)))
        column++;

    double step = change_over(sheet, column, 1);
    for (size_t size = 2; step > 0.03 && size <= 16 && 3 * size <= sheet->rows.count; size++) {
        if (3 * change_over(sheet, column, size) < step) {
            split_round_robin(devices, index, size);
            return;
        }
    }
}

// An index or a UUID is one device's. A model's name is not.
static bool is_one_device(const struct device *device) {
    return (*device->column && !words_mention(device->column, "name model label source")) ||
           device->number >= 0;
}

static bool split_all(struct devices *devices, struct time_format format, struct error *error) {
    for (size_t i = 0; i < devices->count && devices->count <= MOST_DEVICES;)
        i += !split_once(devices, i, format);

    // From the end, so that the parts of a cluster are not looked at again.
    for (size_t i = devices->count; i-- > 0;) {
        const struct sheet *sheet = &devices->items[i].sheet;
        if (is_one_device(&devices->items[i]))
            continue;
        if (format.column == NO_COLUMN && devices->are_gpus)
            split_untimed(devices, i);
        else if (format.column != NO_COLUMN && disorder_of(sheet) == CLUSTERED &&
                 !split_clusters(devices, i, format, error))
            return false;
    }
    return true;
}

static void number_devices(struct devices *devices) {
    bool is_unique = true;
    for (size_t i = 0; i < devices->count; i++) {
        const struct device *device = &devices->items[i];
        is_unique &= device->number >= 0 || words_mention(device->label, "total all sum");
        for (size_t j = 0; j < i; j++)
            is_unique &= devices->items[j].number != device->number;
    }
    for (size_t i = 0; !is_unique && i < devices->count; i++)
        devices->items[i].number = (long)i;
}

// Even a log of one GPU may say that it is of a GPU, and of which.
static void name_lone_gpu(struct device *device) {
    const struct sheet *sheet = &device->sheet;
    for (size_t i = 0; i < sheet->csv.header.count && !*device->column; i++)
        if (evidence_in(sheet, i) == CLEAR_EVIDENCE && words_mention(sheet_name(sheet, i), "gpu") &&
            words_mention(sheet_name(sheet, i), "index idx id uuid"))
            name_device(device, i);
}

static bool names_gpus(const struct sheet *sheet) {
    for (size_t i = 0; i < sheet->csv.header.count; i++)
        if (string_starts(sheet_name(sheet, i), "power.draw") ||
            (evidence_in(sheet, i) &&
             words_mention(sheet_name(sheet, i), "gpu card uuid bus bdf pci")))
            return true;
    return names_model(sheet);
}

bool devices_read(struct sheet *sheet, struct time_format format, size_t identity,
                  struct devices *devices, struct error *error) {
    const char *typed = sheet->import->options->device_column;
    if ((typed && !sheet_find_typed(sheet, typed, "device-column", &identity, error)) ||
        !times_parse(sheet, format, error))
        return false;
    times_put_oldest_first(sheet);
    devices->are_gpus |= names_gpus(sheet);

    ARRAY_PUSH(devices, device_like(&(struct device){*sheet, "", "", "", -1}));
    for (size_t i = 0; i < sheet->rows.count; i++)
        ARRAY_PUSH(&devices->items[0].sheet.rows, sheet->rows.items[i]);
    struct split split = {0};
    bool are_few = identity == NO_COLUMN || split_by(&devices->items[0], identity, &split);

    if (split.parts.count)
        take_parts(devices, 0, &split.parts);
    devices_free(&split.parts);
    if (are_few && !split_all(devices, format, error))
        return false;
    if (!are_few || devices->count > MOST_DEVICES)
        return FAIL(error, "%s names more than %d devices", sheet->import->path, MOST_DEVICES);

    if (devices->count == 1)
        name_lone_gpu(&devices->items[0]);
    number_devices(devices);
    if (sheet->import->options->interval_ns)
        format.repeats = REPEATS_SPREAD;
    for (size_t i = 0; i < devices->count; i++)
        if (!times_settle(&devices->items[i].sheet, format, error))
            return false;
    return true;
}

void devices_free(struct devices *devices) {
    for (size_t i = 0; i < devices->count; i++)
        device_free(&devices->items[i]);
    free(devices->items);
}
