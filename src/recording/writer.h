// Writes a recording's folder, which is its owner's alone and holds no key that keys.h knows.
#pragma once

#include "recording/appender.h"
#include "recording/recording.h"

struct writer;
struct table_writer;

// Whether `folder` is new or empty.
bool writer_check_folder(const char *folder, struct error *error);
// Makes the folder. `run` becomes run.json: the caller may add to it until writer_finish.
struct writer *writer_create(const char *folder, json_t *run, struct error *error);

// All files are opened before writer_start, which reports any failure among them.
struct appender *writer_add_log(struct writer *writer, const char *name);
struct table_writer *writer_add_table(struct writer *writer, const char *name, int64_t period_ns,
                                      const struct channels *channels);
bool writer_start(struct writer *writer, struct error *error);

// One thread a table.
void writer_add_row(struct table_writer *table, int64_t t_ns, const double *values);
// From any thread. Takes over `fields`, which may be NULL.
void writer_add_event(struct writer *writer, int64_t t_ns, const char *type, json_t *fields);
// Writes a whole file, such as raw/profile.json.
void writer_save(struct writer *writer, const char *name, const char *bytes, size_t size);

// False once any write has failed; the other files go on.
bool writer_flush(struct writer *writer, struct error *error);
// Closes the recording with the final run.json.
bool writer_finish(struct writer *writer, struct error *error);
void writer_free(struct writer *writer);

// For a recording that is in memory, such as an imported log.

// Declares the tables from `first` on, starts the writer and writes their rows.
bool store_tables(struct writer *writer, const struct recording *recording, size_t first,
                  struct error *error);
// Removes what a writer put in `folder`, but not the folder.
void store_discard(const char *folder);
// Adds the tables from `first` on to the folder that `recording` was read from, and saves its
// run.json. Readers see all of them or none. The caller holds the folder's lock.
bool store_extend(const char *folder, const struct recording *recording, size_t first,
                  struct error *error);
