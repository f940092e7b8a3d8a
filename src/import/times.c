// Reads a sheet's times, whether they are numbers, dates or times of day.
#include "import/times.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/stats.h"
#include "base/units.h"
#include "import/words.h"

enum { DAY_S = 86400, SPREADSHEET_DAYS_IN_1970 = 25569 };
static const int64_t DAY_NS = DAY_S * SECOND;

static const char NO_ZONE[] = "its times have no zone. Give it as --zone local, --zone UTC, or an "
                              "offset such as --zone +02:00";

static bool count_intervals(struct sheet *sheet, struct error *error) {
    int64_t interval_ns = sheet->import->options->interval_ns;
    if (interval_ns == 0)
        return FAIL(
            error,
            "%s has no times. If its rows were read at a steady pace, and are of one device or "
            "name theirs, give the time between two readings of one device as the --interval",
            sheet->import->path);

    if (interval_ns > LONGEST_NS / (int64_t)sheet->rows.count)
        return FAIL(error, "--interval is too long for %zu rows", sheet->rows.count);

    for (size_t i = 0; i < sheet->rows.count; i++)
        sheet->rows.items[i].t_ns = (int64_t)i * interval_ns;
    return true;
}

// From 2001 to 2096.
static bool is_unix_time(double seconds) {
    return seconds >= 1e9 && seconds < 4e9;
}

double times_parse_unit(const char *unit) {
    return string_is_listed(unit, "d day days") ? DAY_S : unit_seconds(unit);
}

// From 2000 to 2099, in days since the last day but one of 1899.
static bool is_spreadsheet_date(double days) {
    return days >= 36526 && days < 73051;
}

// The median step from a number to the next that differs, or NaN.
static double usual_step(const struct numbers *times) {
    struct numbers steps = {0};
    for (size_t i = 1; i < times->count; i++)
        if (times->items[i] != times->items[i - 1])
            ARRAY_PUSH(&steps, fabs(times->items[i] - times->items[i - 1]));
    double step = numbers_median(&steps);
    free(steps.items);
    return step;
}

static bool is_nearly_whole(double number, double slack) {
    return number > 0.5 && fabs(number - round(number)) < slack;
}

// A spreadsheet's 46095.5 could also be seconds since boot, but the steps tell them apart. A logger
// steps by round seconds or minutes, which are odd fractions of a day. Its steps as seconds would
// be under a millisecond, or not round.
static bool counts_days(const struct numbers *times, bool needs_round_step) {
    double step = usual_step(times), step_s = step * DAY_S;
    bool is_date = is_spreadsheet_date(times->items[0]);
    if (is_nearly_whole(step * 1e4, 1e-4) || (!is_date && !(*ARRAY_LAST(times) < 2)))
        return false;
    if (step >= 1e-3)
        return is_date && step_s <= 3601 && is_nearly_whole(step_s / 60, 1e-3);
    return (is_date && !needs_round_step) || is_nearly_whole(step_s, 0.03) ||
           (step_s > 0.09 && is_nearly_whole(1 / step_s, 0.03));
}

// The seconds in one unit of a column of bare numbers, or NaN.
static double find_unit(struct import *import, const char *name, const struct numbers *times) {
    static const char *const units[] = {"s", "ms", "us", "ns"};
    const char *option = import->options->time_unit;
    double unit_s = option ? times_parse_unit(option) : words_unit(name, times_parse_unit);
    bool may_be_days = isnan(unit_s) || (unit_s != DAY_S && is_spreadsheet_date(times->items[0]));
    if (may_be_days && counts_days(times, !isnan(unit_s))) {
        import_note(import, "column '%s' is read as days, as a spreadsheet counts them", name);
        return DAY_S;
    }

    for (size_t i = 0; isnan(unit_s) && i < COUNT_OF(units); i++) {
        if (is_unix_time(times->items[0] * unit_seconds(units[i]))) {
            import_note(import, "column '%s' is read as Unix time in %s", name, units[i]);
            unit_s = unit_seconds(units[i]);
        }
    }
    return unit_s;
}

static bool refuse_time(const struct sheet *sheet, const struct row *row, size_t column,
                        struct error *error) {
    return FAIL_AT(sheet->import, row->line, error,
                   "'%s' in column '%s' is not a time like 2024-03-01 14:30:00.5, 14:30:00 or a "
                   "number, in the same form on every row",
                   row_cell(row, column), sheet_name(sheet, column));
}

// `clock_ns` is what a clock in the zone showed, counted as if that were UTC.
static int64_t local_to_utc_ns(const char *zone, int64_t clock_ns) {
    int64_t zone_ns;
    if (stamp_parse_zone(zone, &zone_ns))
        return clock_ns - zone_ns;
    time_t seconds = (time_t)(clock_ns / SECOND);
    struct tm fields = *gmtime(&seconds);
    fields.tm_isdst = -1;
    return (int64_t)mktime(&fields) * SECOND + clock_ns % SECOND;
}

// A time of day that falls back by most of a day has passed midnight. Rows that are grouped by
// device pass it in both directions.
static void add_days_at_midnight(struct sheet *sheet) {
    int64_t days = 0, previous_ns = sheet->rows.items[0].t_ns, most_ns = DAY_NS - DAY_NS / 24;
    for (size_t i = 0; i < sheet->rows.count; i++) {
        struct row *row = &sheet->rows.items[i];
        days += days < 10000 && previous_ns - row->t_ns > most_ns;
        days -= days > 0 && row->t_ns - previous_ns > most_ns;
        previous_ns = row->t_ns;
        row->t_ns += days * DAY_NS;
    }
}

static bool parse_numbers(const struct sheet *sheet, size_t column, struct numbers *times,
                          struct numbers *units_s, struct error *error) {
    for (size_t i = 0; i < sheet->rows.count; i++) {
        const struct row *row = &sheet->rows.items[i];
        struct quantity time;
        bool is_number = sheet_quantity(sheet, row, column, &time, error);
        if (!is_number && time.is_ambiguous)
            return false;
        if (!is_number || isnan(time.value) || (*time.unit && isnan(unit_seconds(time.unit))))
            return refuse_time(sheet, row, column, error);

        ARRAY_PUSH(times, time.value);
        ARRAY_PUSH(units_s, unit_seconds(time.unit));
    }
    return true;
}

// `units_s` has the units that the cells carry themselves.
static bool place_numbers(struct sheet *sheet, size_t column, const struct numbers *times,
                          const struct numbers *units_s, struct error *error) {
    struct import *import = sheet->import;
    const char *name = sheet_name(sheet, column), *zone = import->options->zone;
    double unit_s = isnan(units_s->items[0]) ? find_unit(import, name, times) : units_s->items[0];
    bool is_date = unit_s == DAY_S && is_spreadsheet_date(times->items[0]);

    for (size_t i = 0; i < times->count; i++) {
        struct row *row = &sheet->rows.items[i];
        double time = times->items[i] - (is_date ? SPREADSHEET_DAYS_IN_1970 : 0);
        double seconds = time * (isnan(units_s->items[i]) ? unit_s : units_s->items[i]);
        if (!(fabs(seconds) < 4e9) || (is_date && seconds < 0))
            return FAIL_AT(
                import, row->line, error,
                "the unit of column '%s' is %s. Does '%s' count ns, us, ms, s, min, h or "
                "d (days)? Give that as the --time-unit",
                name, isnan(unit_s) ? "unknown" : "wrong, or this time is out of range",
                row_cell(row, column));

        // A double holds today's Unix time to a quarter of a microsecond.
        row->t_ns = is_unix_time(seconds) ? llround(seconds * 1e6) * US : llround(seconds * 1e9);
        if (unit_s == DAY_S) // spreadsheets keep milliseconds
            row->t_ns = llround(seconds * 1e3) * MS;
        if (is_date && zone)
            row->t_ns = local_to_utc_ns(zone, row->t_ns);
    }

    if (is_date)
        import->why_undated = zone ? NULL : NO_ZONE;
    else if (is_unix_time(seconds_of(sheet->rows.items[0].t_ns)))
        import->why_undated = NULL;
    else if (unit_s == DAY_S && times->items[0] < 1)
        add_days_at_midnight(sheet);
    return true;
}

static bool read_numbers(struct sheet *sheet, size_t column, struct error *error) {
    struct numbers times = {0}, units_s = {0};
    bool ok = parse_numbers(sheet, column, &times, &units_s, error) && times.count > 0 &&
              place_numbers(sheet, column, &times, &units_s, error);
    free(times.items);
    free(units_s.items);
    return ok;
}

// The date may have a column of its own.
static bool parse_row_stamp(const struct row *row, size_t column, size_t date_column,
                            struct stamp *stamp) {
    bool ok = stamp_parse(row_cell(row, column), stamp);
    if (date_column == NO_COLUMN || (ok && stamp->has_date))
        return ok;
    char *both = string_format("%s %s", row_cell(row, date_column), row_cell(row, column));
    ok = stamp_parse(both, stamp);
    free(both);
    return ok;
}

static bool parse_stamps(const struct sheet *sheet, size_t column, struct stamp *stamps,
                         struct error *error) {
    size_t date_column = sheet_find(sheet, "date");
    for (size_t i = 0; i < sheet->rows.count; i++)
        if (!parse_row_stamp(&sheet->rows.items[i], column, date_column, &stamps[i]) ||
            stamps[i].has_date != stamps[0].has_date || stamps[i].has_zone != stamps[0].has_zone)
            return refuse_time(sheet, &sheet->rows.items[i], column, error);
    return true;
}

static enum date_order find_order(const struct sheet *sheet, const struct stamp *stamps,
                                  enum date_order usual) {
    const char *option = sheet->import->options->date_order;
    if (option)
        return string_equal(option, "dmy") ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
    for (size_t i = 0; i < sheet->rows.count; i++)
        if (stamp_order(&stamps[i]) != DATE_UNKNOWN)
            return stamp_order(&stamps[i]);
    return usual;
}

// Within one day the order changes no duration, only the date.
static bool check_within_one_day(const struct sheet *sheet, const struct stamp *stamps,
                                 struct error *error) {
    for (size_t i = 0; i < sheet->rows.count; i++) {
        if (stamp_needs_order(&stamps[i]))
            sheet->import->why_undated = "its dates may have the day or the month first; say which "
                                         "with --date-order dmy or mdy";
        if ((stamp_needs_order(&stamps[i]) || stamp_needs_order(&stamps[0])) &&
            memcmp(stamps[i].date, stamps[0].date, sizeof stamps[0].date) != 0)
            return FAIL_AT(sheet->import, sheet->rows.items[i].line, error, "%s",
                           sheet->import->why_undated);
    }
    return true;
}

static bool place_stamps(struct sheet *sheet, struct time_format format, const struct stamp *stamps,
                         struct error *error) {
    const char *zone = sheet->import->options->zone;
    enum date_order order = find_order(sheet, stamps, format.order);
    if (stamps[0].has_date)
        sheet->import->why_undated = zone || stamps[0].has_zone ? NULL : NO_ZONE;
    if (order == DATE_UNKNOWN && !check_within_one_day(sheet, stamps, error))
        return false;

    for (size_t i = 0; i < sheet->rows.count; i++) {
        struct row *row = &sheet->rows.items[i];
        if (!stamp_unix_ns(&stamps[i], order, &row->t_ns))
            return FAIL_AT(sheet->import, row->line, error, "there is no date %d-%d-%d",
                           stamps[i].date[0], stamps[i].date[1], stamps[i].date[2]);
        if (stamps[i].has_date && !stamps[i].has_zone && zone)
            row->t_ns = local_to_utc_ns(zone, row->t_ns);
    }

    if (!stamps[0].has_date)
        add_days_at_midnight(sheet);
    return true;
}

static bool read_stamps(struct sheet *sheet, struct time_format format, struct error *error) {
    struct stamp *stamps = alloc_zeroed(sheet->rows.count, sizeof *stamps);
    bool ok = parse_stamps(sheet, format.column, stamps, error) &&
              place_stamps(sheet, format, stamps, error);
    free(stamps);
    return ok;
}

static bool count_from_earliest(struct sheet *sheet, size_t column, struct error *error) {
    struct import *import = sheet->import;
    import->zero_unix_ns = sheet->rows.items[0].t_ns;
    for (size_t i = 0; i < sheet->rows.count; i++)
        import->zero_unix_ns = min_ns(import->zero_unix_ns, sheet->rows.items[i].t_ns);

    for (size_t i = 0; i < sheet->rows.count; i++) {
        struct row *row = &sheet->rows.items[i];
        row->t_ns -= import->zero_unix_ns;
        if (row->t_ns >= LONGEST_NS / 2)
            return FAIL_AT(import, row->line, error, "the time '%s' is years after the earliest",
                           row_cell(row, column));
    }
    return true;
}

bool times_parse(struct sheet *sheet, struct time_format format, struct error *error) {
    if (format.column == NO_COLUMN)
        return true;
    struct stamp stamp;
    const char *first = row_cell(&sheet->rows.items[0], format.column);
    bool has_stamps = strchr(first, ':') || stamp_parse(first, &stamp);
    bool ok =
        has_stamps ? read_stamps(sheet, format, error) : read_numbers(sheet, format.column, error);
    return ok && count_from_earliest(sheet, format.column, error);
}

void times_put_oldest_first(struct sheet *sheet) {
    struct row *rows = sheet->rows.items;
    size_t count = sheet->rows.count, falls = 0;
    for (size_t i = 1; i < count; i++) {
        if (rows[i].t_ns > rows[i - 1].t_ns)
            return;
        falls += rows[i].t_ns < rows[i - 1].t_ns;
    }

    for (size_t i = 0; falls > 1 && i < count / 2; i++) {
        struct row newer = rows[i];
        rows[i] = rows[count - 1 - i];
        rows[count - 1 - i] = newer;
    }
}

double times_usual_gap_ns(const struct sheet *sheet, size_t rows_apart) {
    struct numbers gaps = {0};
    const struct row *rows = sheet->rows.items;
    for (size_t i = rows_apart; i < sheet->rows.count; i++)
        if (rows[i].t_ns > rows[i - rows_apart].t_ns)
            ARRAY_PUSH(&gaps, (double)(rows[i].t_ns - rows[i - rows_apart].t_ns));
    double gap_ns = numbers_median(&gaps);
    free(gaps.items);
    return gap_ns;
}

static size_t end_of_repeats(const struct sheet *sheet, size_t first) {
    size_t end = first;
    while (end < sheet->rows.count && sheet->rows.items[end].t_ns == sheet->rows.items[first].t_ns)
        end++;
    return end;
}

// Rows that share a tick of a coarse clock lie evenly within it. The log's first tick and its last
// are only partly filled.
static void spread_repeats(struct sheet *sheet) {
    size_t count = sheet->rows.count, most = 1;
    for (size_t first = 0, end; first < count; first = end) {
        end = end_of_repeats(sheet, first);
        most = max_size(most, end - first);
    }
    if (most == 1)
        return;

    double interval_ns = (double)sheet->import->options->interval_ns;
    double tick_s =
        (interval_ns > 0 ? interval_ns * (double)most : times_usual_gap_ns(sheet, 1)) / 1e9;
    int64_t tick_ns = isnan(tick_s) ? SECOND : ns_of(tick_s);

    for (size_t first = 0, end; first < count; first = end) {
        struct row *rows = sheet->rows.items;
        end = end_of_repeats(sheet, first);
        size_t slots = first == 0 || end == count ? most : end - first;
        size_t slot = first == 0 ? slots - end : 0;
        int64_t width_ns =
            end < count ? min_ns(tick_ns, rows[end].t_ns - rows[first].t_ns) : tick_ns;
        for (size_t i = first; i < end; i++, slot++)
            rows[i].t_ns += width_ns / (int64_t)slots * (int64_t)slot;
    }
}

bool times_settle(struct sheet *sheet, struct time_format format, struct error *error) {
    if (format.column == NO_COLUMN)
        return count_intervals(sheet, error);

    for (size_t i = 1; i < sheet->rows.count; i++) {
        const struct row *row = &sheet->rows.items[i];
        if (row->t_ns < row[-1].t_ns)
            return FAIL_AT(sheet->import, row->line, error,
                           "the time goes back from '%s' to '%s'. If another device's rows start "
                           "here, give the column that names it as the --device-column. If another "
                           "run starts or the clock was set, split the log here",
                           row_cell(row - 1, format.column), row_cell(row, format.column));
    }

    if (format.repeats == REPEATS_SPREAD)
        spread_repeats(sheet);
    return true;
}

bool times_read(struct sheet *sheet, struct time_format format, struct error *error) {
    return times_parse(sheet, format, error) && times_settle(sheet, format, error);
}
