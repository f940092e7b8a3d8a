// report.html: the order of its sections, and those that are only words.
#include "report/html/html.h"

#include <stdlib.h>
#include <string.h>

#include "draw/escape.h"
#include "draw/page.h"
#include "recording/recording.h"
#include "report/report.h"
#include "report/setup.h"

static const char SCRIPT[] = {
#include "timelines.js.inc"
};

static void write_heading(const struct summary *summary, const char *title, struct text *out) {
    char *subtitle = setup_subtitle(summary), *labels = fact_text(&FACT_LABELS, summary);
    markup_addf(out, "<h1>%s</h1>\n<p class=\"lead\">%s%s%s</p>\n", title, subtitle,
                *subtitle && labels ? " · " : "", labels);
    free(subtitle);
    free(labels);
}

static void write_warnings(const struct summary *summary, struct text *out) {
    const struct warnings *warnings = &summary->warnings;
    double exit_code = summary_command_exit_code(summary);
    if (warnings->count == 0 && !(exit_code > 0))
        return;
    text_add(out, "<ul class=\"warnings\">\n");
    if (exit_code > 0)
        markup_addf(out, "<li><b>failed</b> The command exited with %g.</li>\n", exit_code);
    struct text body = {0};
    const struct warning *warning;
    size_t next = 0;
    for (size_t row = 0; row < HTML_MOST_ROWS && (warning = warnings_next(warnings, &next, &body));
         row++)
        markup_addf(out, "<li><b>%s %s</b> %s</li>\n", WARNINGS[warning->kind].mark,
                    WARNINGS[warning->kind].code, body.data);
    if (next < warnings->count)
        markup_addf(out, "<li>%zu more are in summary.json.</li>\n", warnings->count - next);
    text_add(out, "</ul>\n");
    free(body.data);
}

static void add_facts(const struct summary *summary, const struct fact *facts, struct text *list) {
    for (; facts->label; facts++) {
        char *text = fact_text(facts, summary);
        if (text)
            markup_addf(list, "<dt>%s</dt><dd>%s</dd>\n", facts->label, text);
        free(text);
    }
}

static void write_list(const char *title, struct text *list, struct text *out) {
    if (list->length)
        text_addf(out, "<section><h2>%s</h2>\n<dl class=\"facts\">\n%s</dl></section>\n", title,
                  list->data);
    free(text_take(list));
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
    struct text list = {0};
    text_add(out, "<div class=\"pair\">\n");
    add_facts(summary, MACHINE_FACTS, &list);
    write_list("Machine", &list, out);
    add_facts(summary, CONDITION_FACTS, &list);
    add_facts(summary, RESULT_FACTS, &list);
    write_list("Conditions", &list, out);
    text_add(out, "</div>\n");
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
    (void)style;
    char *title = setup_title(summary);
    struct strips strips;
    page_begin(out, title);
    write_heading(summary, title, out);
    html_write_headline(summary, out);
    write_warnings(summary, out);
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
