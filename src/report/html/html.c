// report.html: the order of its sections, and those that are only words.
#include "report/html/html.h"

#include <stdlib.h>
#include <string.h>

#include "report/report.h"
#include "report/setup.h"

static const char SCRIPT[] = {
#include "timelines.js.inc"
};

static void write_heading(const struct summary *summary, const char *title, struct text *out) {
    char *subtitle = setup_subtitle(summary);
    struct text labels = {0};
    describe_labels(summary, &labels);
    markup_addf(out, "<h1>%s</h1>\n<p class=\"lead\">%s%s%s</p>\n", title, subtitle,
                *subtitle && labels.length ? " · " : "", labels.data);
    free(subtitle);
    free(labels.data);
}

// Each word is a block, or a line would break after an option's dashes.
static void write_command(const char *command, struct text *out) {
    text_add(out, "<h2>To repeat it</h2>\n<pre>");
    while (*command) {
        char *word = string_slice(command, strcspn(command, " "));
        command += strlen(word);
        markup_addf(out, "<span>%s</span>%s", word, *command ? " " : "");
        command += *command != '\0';
        free(word);
    }
    text_add(out, "</pre>\n");
}

static void write_setup(const struct summary *summary, struct text *out) {
    struct notes machine = {0}, conditions = {0};
    facts_add(summary, setup_machine_facts(summary), &machine);
    facts_add(summary, CONDITION_FACTS, &conditions);
    facts_add(summary, RESULT_FACTS, &conditions);

    text_add(out, "<div class=\"pair\"><section>");
    notes_write("Machine", machine, STYLE_HTML, out);
    text_add(out, "</section><section>");
    notes_write("Conditions", conditions, STYLE_HTML, out);
    text_add(out, "</section></div>\n");

    char *command = setup_repeat_command(summary);
    if (command)
        write_command(command, out);
    if (recording_is_redacted(summary->recording))
        text_add(out, "<p><small>This page shows only what is known to be harmless. With "
                      "<code>--no-redact</code>, <code>infermeter report</code> shows everything."
                      "</small></p>\n");
    free(command);
}

static void write_html(const struct summary *summary, struct style style, struct text *out) {
    style = STYLE_HTML;
    char *title = setup_title(summary);
    struct notes warnings = {0};
    facts_add_warnings(summary, style, &warnings);

    if (summary->bench) {
        html_begin_bench(summary, warnings, out);
    } else {
        page_begin(out, title);
        write_heading(summary, title, out);
        html_write_headline(summary, out);
        notes_write_warnings(warnings, out);
    }

    struct strips strips;
    html_write_timelines(summary, &strips, out);
    html_write_soak(summary, out);
    html_write_phases(summary, &strips.panels, out);
    html_write_joules(summary, out);
    html_write_vf_curve(summary, out);
    write_setup(summary, out);
    page_end(out, SCRIPT);
    strips_free(&strips);
    free(title);
}

const struct report_format format_html = {"html", write_html, .is_for_posting = true};
