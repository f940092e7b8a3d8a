// Cuts powermetrics' output into lines or tags, and collects its blocks.
#include "devices/powermetrics.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/unicode.h"
#include "devices/powermetrics_forms.h"

void powermetrics_open_block(struct powermetrics_parser *parser) {
    parser->is_in_block = true;
    parser->is_summary = false;
    parser->block =
        (struct powermetrics_block){.arrival_ns = parser->now_ns, .line = parser->line_ends + 1};
    for (size_t i = 0; i < POWERMETRICS_QUANTITIES; i++)
        parser->block.values[i] = NAN;
}

bool powermetrics_close_block(struct powermetrics_parser *parser,
                              struct powermetrics_block *whole) {
    bool is_sample = parser->is_in_block && !parser->is_summary;
    parser->summaries += parser->is_in_block && parser->is_summary;
    parser->is_in_block = false;
    if (is_sample && parser->block.elapsed_ns <= 0 && !parser->damaged_line)
        parser->damaged_line = parser->block.line;
    *whole = parser->block;
    return is_sample && parser->block.elapsed_ns > 0;
}

void powermetrics_put(struct powermetrics_parser *parser, enum powermetrics_quantity quantity,
                      double value) {
    double *known = &parser->block.values[quantity];
    if (!parser->is_in_block || parser->is_summary || !isfinite(value) || !isnan(*known))
        return;
    parser->has_seen[quantity] = true;
    bool is_clock = quantity == POWERMETRICS_GPU_CLOCK_MHZ || quantity >= POWERMETRICS_CLUSTER_MHZ;
    *known = is_clock && value == 0 ? NAN : value; // it was never active, so it had no clock
}

void powermetrics_put_cluster(struct powermetrics_parser *parser, const char *name, double mhz) {
    for (int i = 0; i < POWERMETRICS_MOST_CLUSTERS && *name; i++) {
        char *known = parser->clusters[i];
        if (!*known)
            snprintf(known, sizeof parser->clusters[i], "%s", name);
        if (strncmp(known, name, sizeof parser->clusters[i] - 1) == 0) {
            powermetrics_put(parser, (enum powermetrics_quantity)(POWERMETRICS_CLUSTER_MHZ + i),
                             mhz);
            return;
        }
    }
}

void powermetrics_put_pressure(struct powermetrics_parser *parser, const char *level) {
    static const char *const levels[] = {"Nominal", "Moderate", "Heavy", "Trapping", "Sleeping"};
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (string_equal(level, levels[i]))
            powermetrics_put(parser, POWERMETRICS_PRESSURE, (1U << i) >> 1);
}

static bool take_piece(struct powermetrics_parser *parser, bool is_tag,
                       struct powermetrics_block *block) {
    parser->piece[parser->length] = '\0';
    parser->length = 0;
    char *piece = string_trim(parser->piece + (unicode_skip_bom(parser->piece) - parser->piece));
    return is_tag ? powermetrics_take_tag(parser, piece, block)
                  : powermetrics_take_line(parser, piece, block);
}

// Outside a plist, only the tags that lead up to one are not text.
static bool ends_tag(struct powermetrics_parser *parser) {
    parser->piece[parser->length] = '\0';
    return parser->plist.is_open || *string_skip_blanks(unicode_skip_bom(parser->piece)) == '<';
}

static bool take_byte(struct powermetrics_parser *parser, char byte,
                      struct powermetrics_block *block) {
    bool is_break = byte == '\n' || byte == '\r' || byte == '\0'; // a NUL separates plists
    bool is_whole = false;
    if (byte == '>' ? ends_tag(parser) : is_break && !parser->plist.is_open)
        is_whole = take_piece(parser, byte == '>', block);
    else if (byte == '\xA0' && parser->previous_byte == '\xC2' && parser->length)
        parser->piece[parser->length - 1] = ' '; // a no-break space, as pasted from a web page
    else if (parser->length < sizeof parser->piece - 1) // what we read is at a line's start
        parser->piece[parser->length++] = (char)(is_break ? ' ' : byte);

    parser->line_ends += byte == '\r' || (byte == '\n' && parser->previous_byte != '\r');
    parser->previous_byte = byte;
    return is_whole;
}

bool powermetrics_next(struct powermetrics_parser *parser, const char **bytes, const char *end,
                       struct powermetrics_block *block) {
    while (*bytes < end)
        if (take_byte(parser, *(*bytes)++, block))
            return true;
    return false;
}

bool powermetrics_finish(struct powermetrics_parser *parser, struct powermetrics_block *block) {
    // A line that was cut short lacks its unit, so it gives no wrong number.
    if (!parser->plist.is_open && parser->length && take_piece(parser, false, block))
        return true;
    parser->is_in_block &= parser->block.elapsed_ns > 0; // cut within its header, not damaged
    return parser->plist.is_open ? powermetrics_take_tag(parser, (char[]){"</plist"}, block)
                                 : powermetrics_close_block(parser, block);
}

bool powermetrics_has_power(const struct powermetrics_block *block) {
    for (size_t i = 0; i <= POWERMETRICS_INTEL_PACKAGE_W; i++)
        if (!isnan(block->values[i]))
            return true;
    return false;
}

bool powermetrics_recognises(const char *line) {
    return (strstr(line, "*** ") && strstr(line, " system activity (")) ||
           strstr(line, "<key>elapsed_ns</key>");
}
