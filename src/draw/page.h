// The shell of every page: one file that loads nothing, light or dark, for any width.
//
// page.css styles plain elements, and these:
//   <p class="lead">                        the line under <h1>
//   <div class="cards"><div class="card">   <h3>, then <p><b>figure</b> unit</p> and <small>
//   <ul class="warnings">                   <li><b>code</b> message
//   <div class="wide"><table>               scrolls by itself; cells align right unless .text
//   <dl class="facts">, <pre>, <small>, .dim, .mark
//   <div class="pair">                      two blocks side by side, where there is room
//
// grid_write, notes_write and style_paragraph write tables and labelled lines for it, given
// STYLE_HTML.
#pragma once

#include "draw/escape.h"

// The title is text, not markup.
void page_begin(struct text *out, const char *title);
// With more rules of our own.
void page_begin_styled(struct text *out, const char *title, const char *css);
// For a page that we serve: its script may fetch from the page's own address.
void page_begin_served(struct text *out, const char *title, const char *css);
// `script` is code of our own, or NULL.
void page_end(struct text *out, const char *script);
// Adds a figure, whose marks show their meanings on hover.
void page_add_figure(struct text *out, const char *figure);

// The shell of a picture that stands alone.
void picture_begin(struct text *out, const char *title, int width_px, int height_px);
void picture_end(struct text *out);

// A generous guess at the width of text in a picture, and at how many of its bytes fit in a width.
double text_size_width_px(const char *printable, double font_px);
size_t text_size_fit(const char *printable, double font_px, double width_px);
// The same, but it ends at a blank if there is one.
size_t text_size_line(const char *printable, double font_px, double width_px);
